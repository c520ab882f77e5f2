"""Blobs, the way that values are packed into them, and file locks."""
