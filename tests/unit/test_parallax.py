import random

import cv2
import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageOps

from lookalike_services.orchestrator.reverse import overlay
from tests import edits

SCENE, _, DISPARITY = skimage.data.stereo_motorcycle()
PLACES = np.indices(DISPARITY.shape, np.float32)[::-1].transpose(1, 2, 0)
CHANGES = [lambda picture, dice: picture, edits.meme, edits.compression, edits.recolouring]


def shifted(shifts):
    pixels = cv2.remap(SCENE, np.float32(PLACES + shifts), None, cv2.INTER_CUBIC)
    return Image.fromarray(pixels)


def is_found(query):
    thumbnail = ImageOps.contain(Image.fromarray(SCENE), (256, 256))
    pictures = edits.jpeg(ImageOps.contain(query, (640, 640))), edits.jpeg(thumbnail, 65)
    return bool(overlay.overlay(*map(overlay.grey_of, pictures), np.eye(2, 3, dtype=np.float32)))


@pytest.mark.parametrize("change", CHANGES)
def test_a_shot_from_a_little_to_the_side_is_no_match(change, monkeypatch):
    disparity = cv2.medianBlur(np.nan_to_num(DISPARITY, posinf=30), 5)
    shot = change(shifted((disparity - 30)[..., None] * (0.1, 0)), random.Random(0))
    assert not is_found(shot)
    monkeypatch.setattr(overlay, "has_parallax", lambda *views: False)
    assert is_found(shot), "nothing but parallax should tell it from an edit"


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("distortion", [0, 0.02, -0.02])
def test_an_edit_is_a_match_even_through_a_lens(change, distortion):
    middle = PLACES[-1, -1] / 2
    radii = np.linalg.norm(PLACES - middle, axis=2, keepdims=True) / np.linalg.norm(middle)
    assert is_found(change(shifted((PLACES - middle) * distortion * radii**2), random.Random(0)))
