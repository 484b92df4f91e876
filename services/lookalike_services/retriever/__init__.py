"""Keeps a GHSOM for each collection and feature, and answers as their classifiers."""
