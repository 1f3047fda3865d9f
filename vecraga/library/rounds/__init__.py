"""Self-labelling, and what to label next."""
