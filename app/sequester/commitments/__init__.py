"""Salted hashes that bind the organizers to a phase's test set, judges and rules."""
