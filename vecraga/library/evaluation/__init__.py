"""Measuring on a library's own labels, and training a raga model on them."""
