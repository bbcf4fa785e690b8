"""The Gradio page and the bundled sample."""
