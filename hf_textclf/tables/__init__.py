"""Users' files in and out: formats, header, columns and labels. Nothing here knows of a model."""
