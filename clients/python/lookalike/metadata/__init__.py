"""Reads metadata from CSV and JSON Lines files, and gives it to the images they name."""
