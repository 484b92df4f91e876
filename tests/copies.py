"""Copies of pictures, and near misses that must never pass for copies."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont


def saved(image, format="JPEG", taken=None, **options):
    if taken:
        options["exif"] = Image.Exif()
        options["exif"].get_ifd(0x8769)[0x9003] = taken
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


def scaled(image, factor, resample=Image.BICUBIC):
    return image.resize((int(image.width * factor), int(image.height * factor)), resample)


def invoice(total, size=(1240, 1754), points=20, font=None, lines=12, left=60):
    face = ImageFont.truetype(font, points) if font else ImageFont.load_default(points)
    page = Image.new("RGB", size, "white")
    rows = [f"Item {n}: {n + 2} boxes of screws at {7 * n + 3}.50 each" for n in range(lines)]
    text = "\n".join(["Invoice 2041", *rows, f"Total due: {total} EUR"])
    ImageDraw.Draw(page).text((left, left + 20), text, "black", face, spacing=points // 2)
    return page


def shot(scene, seed, noise=3):
    """As a camera on a tripod sees it, with fresh sensor noise."""
    grain = np.random.default_rng(seed).normal(0, noise, (scene.height, scene.width, 1))
    return Image.fromarray((np.asarray(scene) + grain).round().clip(0, 255).astype(np.uint8))


def edits(photo):
    """Slight ones, by name."""
    x, y = photo.width // 2, photo.height // 2
    marked, spotted, blurred, cloned = (photo.copy() for _ in range(4))
    ink = 255 if np.asarray(photo)[y : y + 14, x : x + 50].mean() < 128 else 0
    font = ImageFont.load_default(14)
    mask = Image.new("L", photo.size)
    ImageDraw.Draw(mask).text((x, y), "(c) Ann", 128, font)
    marked.paste((ink,) * 3, mask=mask)
    ImageDraw.Draw(spotted).ellipse((x, y, x + 4, y + 4), (ink,) * 3)
    box = (x - 20, y - 20, x + 20, y + 20)
    blurred.paste(photo.filter(ImageFilter.GaussianBlur(4)).crop(box), box)
    cloned.paste(photo.crop((x - 50, y - 50, x - 34, y - 34)), (x, y))
    warmer = (np.asarray(photo) * [1.03, 1, 0.97]).round().clip(0, 255).astype(np.uint8)
    return {
        "saturation": ImageEnhance.Color(photo).enhance(1.15),
        "brightness": ImageEnhance.Brightness(photo).enhance(1.04),
        "contrast": ImageEnhance.Contrast(photo).enhance(1.06),
        "white balance": Image.fromarray(warmer),
        "watermark": marked,
        "spot": spotted,
        "blurred patch": blurred,
        "cloned patch": cloned,
    }
