"""Recomputes a score by plain code that shares no shortcut with the scoring itself."""
