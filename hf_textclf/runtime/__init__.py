"""Prediction from a saved folder, without torch."""
