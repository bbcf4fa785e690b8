"""Tokenizers, and the vectors that their tokens start with."""
