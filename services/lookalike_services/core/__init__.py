"""The vocabulary that all services share. Nothing here does any I/O."""
