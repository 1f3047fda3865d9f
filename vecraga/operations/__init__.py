"""One module for each verb. `Library` calls them."""
