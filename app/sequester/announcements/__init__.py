"""What organizers tell everyone, on the challenge's page."""
