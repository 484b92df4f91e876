"""What a tree can measure on an image."""
