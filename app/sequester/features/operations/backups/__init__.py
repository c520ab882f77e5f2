"""Backups, taken while the installation runs, and restored on either database and either store."""
