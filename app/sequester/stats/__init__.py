"""Cells with their intervals, ranks, and the private part of a dataset."""
