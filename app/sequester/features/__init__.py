"""Everything that has tables. Each folder is one feature."""
