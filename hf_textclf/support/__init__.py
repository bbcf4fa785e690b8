"""Plumbing that every layer uses: notes, files and strings."""
