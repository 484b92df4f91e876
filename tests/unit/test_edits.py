import io

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

from lookalike_services.orchestrator.ingest import edits


def is_edit(old, new):
    def seen(image):
        image.save(file := io.BytesIO(), "JPEG", quality=90)
        cells = Image.open(file).convert("RGB").resize((32, 32), Image.BOX)
        return np.asarray(cells), image.width / image.height

    return edits.is_edit(*seen(old), *seen(new))


def cropped(image, *shares):
    return image.crop([round(s * side) for s, side in zip(shares, image.size * 2, strict=True)])


EDITS = {
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.25),
    "contrast": lambda image: ImageEnhance.Contrast(image).enhance(1.3),
    "vivid": lambda image: ImageEnhance.Color(image).enhance(1.3),
    "grey": ImageOps.grayscale,
    "half": lambda image: image.reduce(2),
    "turned": lambda image: image.rotate(90, expand=True),
    "mirrored": ImageOps.mirror,
    "trimmed": lambda image: cropped(image, 0.05, 0.05, 0.95, 0.95),
    "cropped": lambda image: cropped(image, 0.2, 0.1, 0.9, 0.95),
}
PHOTOS = [Image.fromarray(getattr(skimage.data, name)()) for name in ("astronaut", "cat", "coffee")]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_recognised_only_beside_its_original(edit):
    verdicts = [[is_edit(old, EDITS[edit](new)) for new in PHOTOS] for old in PHOTOS]
    assert verdicts == np.eye(len(PHOTOS), dtype=bool).tolist()


def test_a_shot_in_which_something_has_moved_is_no_edit():
    moved = PHOTOS[2].copy()
    moved.paste(PHOTOS[1].resize((40, 60)), (300, 200))
    assert not is_edit(PHOTOS[2], moved)


@pytest.mark.parametrize("banner", ["white", "navy"])
def test_an_invoice_with_another_digit_is_no_edit(banner):
    def invoice(total):
        draw = ImageDraw.Draw(page := Image.new("RGB", (620, 877), "white"))
        draw.rectangle((0, 0, 620, 150), banner)
        draw.text((60, 200), f"Invoice\nTotal {total}", "black", ImageFont.load_default(16))
        return page

    assert not is_edit(invoice(130), invoice(180))
