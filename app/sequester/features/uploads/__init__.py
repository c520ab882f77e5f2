"""Uploads, blobs and container images, each known only to whoever sent it."""
