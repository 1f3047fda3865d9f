"""Questions about one piece of audio: `query` and `find`."""
