"""A challenge as one organizer is editing it: the text of challenge.toml, and the files that it names."""
