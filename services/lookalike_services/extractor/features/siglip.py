"""What the picture shows, in a space where SigLIP also places words."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Padding, Tokenizer, Truncation

from lookalike_services.core.arrays import Floats
from lookalike_services.extractor import models
from lookalike_services.extractor.decode.picture import Picture, resize

SIDE = 224
TOKENS = 64
END_MARK = 1  # the token that also padded the model's training text


def extract(picture: Picture) -> Floats:
    return models.run("siglip", "image", resize(picture.rgb, SIDE, SIDE))


def embed_text(words: str) -> Floats:
    return models.run("siglip", "text", tokenize(words))


def tokenize(words: str) -> NDArray[np.int64]:
    """Only the first 63 tokens count, which is some 45 words."""
    return np.array(_tokenizer(models.folder_in_use("siglip")).encode(words).ids, np.int64)


@cache
def _tokenizer(folder: Path) -> CompiledTokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.truncation = Truncation(TOKENS)
    tokenizer.padding = Padding(length=TOKENS, pad_id=END_MARK)
    return tokenizer.compile()
