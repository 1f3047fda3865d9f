"""The torch module of the discovery encoder. Import it only in a worker process."""
