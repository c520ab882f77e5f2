"""Sequester: a server for challenges whose test set stays secret."""
