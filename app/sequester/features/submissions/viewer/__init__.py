"""A submission's outputs, frame by frame, beside its inputs and what its judges saw."""
