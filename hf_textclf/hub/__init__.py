"""Model cards, pushes and Spaces."""
