"""A library at one commit: its recordings, labels and predictions, and the transaction that changes it."""
