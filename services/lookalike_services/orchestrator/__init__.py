"""The public API: validates, writes the catalogue, asks the classifiers and votes."""
