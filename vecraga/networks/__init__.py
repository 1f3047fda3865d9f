"""Running networks, and the worker processes that keep torch apart from FAISS."""
