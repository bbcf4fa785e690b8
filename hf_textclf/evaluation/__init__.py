"""Metrics, comparisons between models, and reports."""
