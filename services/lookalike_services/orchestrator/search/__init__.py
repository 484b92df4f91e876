"""The path of a search. Start reading at `pipeline.py`."""
