"""Faults that are no job's doing, and pass."""

from sequester.errors import Unavailable


class Outage(Unavailable):
    pass
