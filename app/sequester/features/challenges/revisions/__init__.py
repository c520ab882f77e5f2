"""Changes to a challenge: proposed, previewed, then put into effect."""
