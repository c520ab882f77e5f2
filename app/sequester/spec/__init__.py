"""challenge.toml and the protocols."""
