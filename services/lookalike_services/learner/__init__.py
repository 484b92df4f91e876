"""Turns examples into a concept, and a concept into matching images."""
