"""The training recipe and the studies built on it."""
