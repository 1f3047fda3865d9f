"""Voice analysis: the timeline of singing, speech and instruments, and voice embeddings for singers."""
