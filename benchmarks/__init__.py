"""One command per benchmark: `python -m benchmarks.NAME`."""
