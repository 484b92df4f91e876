"""The Python SDK of Lookalike, a self-hosted image search service."""

from lookalike.client import Client
from lookalike.collection import Collection
from lookalike.errors import Failure, LookalikeError
from lookalike.images import Image, NewImage, Update, WriteReport
from lookalike.search import Duplicate, DuplicateGroup, Hit, SearchResult, Vote
from lookalike.values import Not, Range, Under

__all__ = [
    "Client",
    "Collection",
    "Duplicate",
    "DuplicateGroup",
    "Failure",
    "Hit",
    "Image",
    "LookalikeError",
    "NewImage",
    "Not",
    "Range",
    "SearchResult",
    "Under",
    "Update",
    "Vote",
    "WriteReport",
]
