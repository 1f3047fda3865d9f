"""Search Indian music."""
