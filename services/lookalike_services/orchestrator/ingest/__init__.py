"""Writes images to the catalogue: in batches, or from an archive."""
