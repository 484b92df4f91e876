"""Turns image bytes into feature vectors, a colour summary and a thumbnail."""
