"""Naming, clustering, rounds and scores."""
