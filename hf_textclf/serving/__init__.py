"""The HTTP server. It needs no torch."""
