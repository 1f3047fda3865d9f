"""A library on disk: append-only Parquet tables, FAISS indexes built from them, and atomic commits."""
