"""One thin module per verb: parse, call the library, show."""
