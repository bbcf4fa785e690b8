"""Users' tables, labels, splits, tokenizers and vectors."""
