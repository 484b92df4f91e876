"""The first half of a reverse search: which images have keypoints that lie as the query's do.

`vocabulary.py` gives each keypoint a visual word, `inverted_file.py` finds the matches under those
words, and `geometry.py` fits a map to each image's matches. `index.py` joins the three.
"""
