"""Challenges, their organizers, and the phases of their tracks."""
