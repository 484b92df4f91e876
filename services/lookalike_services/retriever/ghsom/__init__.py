"""The Growing Hierarchical Self-Organizing Map, and a nearest-neighbour index on its leaves.

`growth.py` has the growth rule, `som.py` the learning rule, and `training.py` applies them.
The paper's vote finds its leaf by `descent.py`, and the default its leaves by `best_first.py`.
"""

from lookalike_services.retriever.ghsom.index import LeafIndex, warm_up
from lookalike_services.retriever.ghsom.model import NONE, Ghsom
from lookalike_services.retriever.ghsom.training import sample_size, train

__all__ = ["NONE", "Ghsom", "LeafIndex", "sample_size", "train", "warm_up"]
