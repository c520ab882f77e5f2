"""Standings, stored as ready bytes."""
