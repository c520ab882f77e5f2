"""Datasets and judges, pinned by hash and prepared for the workers."""
