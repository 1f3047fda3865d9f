"""Groups of unnamed items."""
