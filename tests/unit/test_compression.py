import numpy as np
import pytest
import skimage.data
from PIL import Image

from lookalike_services.store.compression import compress_summary, decompress_summary

PHOTO = Image.fromarray(skimage.data.cat()).resize((32, 32)).tobytes()
NOISE = np.random.default_rng(0).bytes(len(PHOTO))


@pytest.mark.parametrize(("summary", "most"), [(PHOTO, 0.8), (NOISE, 1), (bytes(len(PHOTO)), 0.1)])
def test_a_summary_shrinks_and_comes_back_exactly(summary, most):
    stored = compress_summary(summary)
    assert len(stored) <= most * len(summary)
    assert decompress_summary(stored) == decompress_summary(summary) == summary
