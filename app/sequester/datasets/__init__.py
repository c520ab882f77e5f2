"""Reads a dataset: its images and videos, their names and groups, and the text files beside them."""
