"""A stored concept: its marks, its training, its matches and its explanations."""
