"""Parquet tables, FAISS indexes and commits."""
