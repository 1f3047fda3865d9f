"""One command per shipped weight: `python -m training.NAME`."""
