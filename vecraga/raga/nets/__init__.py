"""The torch modules of the melody models. Import them only in a worker process."""
