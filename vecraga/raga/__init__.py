"""Melody analysis: pitch, tonic, svaras, phrases, raga embeddings, and the catalogue of ragas."""
