"""Submissions, from the quota check to the score."""
