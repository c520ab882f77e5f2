"""What a paper about a challenge prints, as a page, tables and figures."""
