"""One module for each classifier in `lookalike_services.core.registry`, named after it."""
