"""Frees the storage that nothing needs any more."""
