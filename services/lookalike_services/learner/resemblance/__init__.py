"""A learnt score of how much an image resembles the examples."""
