"""What organizers watch: whether a challenge is ready, its data, its submissions and its queue."""
