"""The transformers classes. These files are copied to the Hub, so they import only each other."""
