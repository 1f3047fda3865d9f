"""One command per shipped weight (`python -m training.NAME`), with the corpus and the held-out models."""
