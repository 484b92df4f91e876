"""Reverse search: the shards propose images by their keypoints, and the pixels decide."""
