"""Loads each kind of detector. Only workers import these modules."""
