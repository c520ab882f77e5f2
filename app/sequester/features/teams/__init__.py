"""Teams, and who may act for them."""
