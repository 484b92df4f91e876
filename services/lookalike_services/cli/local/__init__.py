"""Runs Redis and every service on this machine, for `lookalike up`."""
