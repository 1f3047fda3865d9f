"""Audio input and output: finding files, decoding them, writing WAV, and time spans."""
