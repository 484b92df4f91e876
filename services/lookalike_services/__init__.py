"""The Lookalike services and command line."""
