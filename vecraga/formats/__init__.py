"""Other programs' files: sheets, Audacity labels, datasets, exports and pictures."""
