"""Recomputes a score by plain code that shares no shortcut with the scoring itself."""

ROUNDING = 1e-9  # what the order of a sum can move
