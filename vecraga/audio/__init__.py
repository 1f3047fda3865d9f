"""Decoding, tags and time spans."""
