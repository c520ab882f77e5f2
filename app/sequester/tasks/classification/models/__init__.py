"""Loads each kind of classifier. Only workers import these modules."""
