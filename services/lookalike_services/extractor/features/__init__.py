"""One module for each classifier in `lookalike_services.classifiers`, named after it."""
