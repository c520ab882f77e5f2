"""People, their passwords, sessions and API tokens, and the links that are mailed to them."""
