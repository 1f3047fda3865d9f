"""What every operation shares: a library's state, how it changes, and how a recording is heard and read."""
