"""One module for each feature in `core/registry.py`, named after it, and two that they share."""
