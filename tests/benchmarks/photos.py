"""Any number of different photos, cut at random from a few real ones."""

import io
import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from PIL import Image

from tests.conftest import DATA

SETS = ("corel1k", "msrc_v2", "uc_merced", "ukbench")


def real_photos(*sets):
    return sorted(path for name in sets or SETS for path in (DATA / name).rglob("*.jpg"))


def cut_from(source, seed, least, quality):
    """A JPEG of a random part, whose sides are at least that much of the photo's."""
    dice = random.Random(seed)
    with Image.open(source) as photo:
        width, height = (round(side * dice.uniform(least, 1)) for side in photo.size)
        left, top = dice.randint(0, photo.width - width), dice.randint(0, photo.height - height)
        part = photo.convert("RGB").crop((left, top, left + width, top + height))
    if dice.random() < 0.5:
        part = part.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    part.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def write_photos(folder, sources, numbers, least=0.6, quality=85):
    """In subfolders of a thousand."""
    chosen = [random.Random(number).choice(sources) for number in numbers]
    with ProcessPoolExecutor() as pool:
        made = pool.map(
            partial(cut_from, least=least, quality=quality), chosen, numbers, chunksize=8
        )
        for number, data in zip(numbers, made, strict=True):
            path = folder / f"{number // 1000:03}" / f"{number:06}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    return folder
