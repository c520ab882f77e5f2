"""Loads each kind of segmentation model. Only workers import these modules."""
