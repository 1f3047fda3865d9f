"""The torch modules of the voice model. Import them only in a worker process."""
