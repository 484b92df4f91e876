"""Trees as text that people read and write."""
