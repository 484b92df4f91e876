"""One servicer for each public contract in `protos/lookalike/v1`."""
