"""What runs the recipe or a model on a user's behalf."""
