"""Reads image files into upright sRGB pixels."""
