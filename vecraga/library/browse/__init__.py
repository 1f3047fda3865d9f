"""The catalogue: `list`, `info`, and one recording's entry."""
