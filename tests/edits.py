"""What people do to a picture before they post it again. Each edit takes a PIL image and dice."""

import io
import math
import random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

WORDS = "when you finally get the weekend off and nobody told me about this one simple trick"


def opened(file):
    return Image.open(io.BytesIO(file) if isinstance(file, bytes) else file).convert("RGB")


def jpeg(picture, quality=85):
    picture.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def crop(picture, dice, area=0.5):
    width, height = (round(side * math.sqrt(area)) for side in picture.size)
    left, top = dice.randint(0, picture.width - width), dice.randint(0, picture.height - height)
    return picture.crop((left, top, left + width, top + height))


def rotation(picture, dice):
    return picture.rotate(dice.uniform(5, 355), Image.Resampling.BICUBIC, expand=True)


def mirror(picture, dice):
    return ImageOps.mirror(picture)


def screenshot(picture, dice):
    """In a feed on a phone, or in a page on a desktop. Equal dice give an equal interface."""
    on_phone = dice.random() < 0.5
    size, (left, top, *room) = (
        ((540, 1100), (20, 250, 500, 500)) if on_phone else ((1280, 800), (300, 150, 620, 460))
    )
    paper, ink = dice.choice([("white", "#222"), ("#15202b", "#ddd")])
    screen = Image.new("RGB", size, paper)
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, size[0], 70), "#3b5998")
    draw.text((20, 18), _words(dice, 3), "white", ImageFont.load_default(30))
    for y in range(90, size[1] - 30, 44):
        for x in range(20, size[0] - 200, 490):
            draw.ellipse((x, y, x + 26, y + 26), f"hsl({dice.randrange(360)},60%,50%)")
            draw.text(
                (x + 36, y), _words(dice, dice.randint(3, 7)), ink, ImageFont.load_default(20)
            )
    draw.rectangle((left, top, left + room[0], top + room[1]), paper)
    screen.paste(ImageOps.contain(picture, room), (left, top))
    return screen


def collage(picture, dice, others):
    """With three other pictures, each cut to fill its cell."""
    sheet = Image.new("RGB", (810, 610), "white")
    for cell, each in enumerate(dice.sample([picture, *dice.sample(others, 3)], 4)):
        sheet.paste(ImageOps.fit(each, (400, 300)), (cell % 2 * 410, cell // 2 * 310))
    return sheet


def meme(picture, dice):
    picture = picture.copy()
    font = ImageFont.load_default(picture.width // 9)
    for y, anchor in ((0.02, "ma"), (0.98, "md")):
        place, words = (picture.width / 2, picture.height * y), _words(dice, 3).upper()
        ImageDraw.Draw(picture).text(
            place, words, "white", font, anchor, stroke_width=2, stroke_fill="black"
        )
    return picture


def photo_of_print(picture, dice):
    """At a slant on a table, unevenly lit, a little blurred and noisy."""
    width, height = picture.size
    corners = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
    slant = np.float32([[dice.uniform(-0.1, 0.1) for _ in "xy"] for _ in corners])
    seen = 1.5 * (corners + (slant + np.float32(0.2)) * np.float32(picture.size))
    size = round(2.1 * width), round(2.1 * height)
    warp = cv2.getPerspectiveTransform(corners, seen)
    pixels = cv2.warpPerspective(np.asarray(picture), warp, size, borderValue=(130, 100, 70))
    light = np.linspace(dice.uniform(0.6, 1), dice.uniform(0.8, 1.1), size[0])[:, None]
    noise = np.random.default_rng(dice.getrandbits(32)).normal(0, 5, pixels.shape)
    lit = Image.fromarray((pixels * light * (1, 0.95, 0.85) + 15 + noise).clip(0, 255).astype("u1"))
    return lit.filter(ImageFilter.GaussianBlur(1))


def recolouring(picture, dice):
    hue, saturation, value = picture.convert("HSV").split()
    turn, gamma = dice.randint(40, 215), dice.uniform(0.6, 1.5)
    hue = hue.point(lambda level: (level + turn) % 256)
    value = value.point(lambda level: 255 * (level / 255) ** gamma)
    tinted = Image.merge("HSV", (hue, saturation, value)).convert("RGB")
    return ImageEnhance.Color(tinted).enhance(1.3)


def compression(picture, dice):
    return Image.open(io.BytesIO(jpeg(picture, quality=10)))


def small_grey(picture, dice):
    return ImageOps.contain(picture, (160, 160)).convert("L").convert("RGB")


def several(picture, dice):
    picture = crop(mirror(picture, dice), dice, 0.6).rotate(dice.uniform(-15, 15))
    return Image.open(io.BytesIO(jpeg(meme(recolouring(picture, dice), dice), quality=40)))


def watermark(picture, dice):
    """A stock agency's name across the middle, and its logo in a corner."""
    layer = Image.new("RGBA", picture.size)
    draw, side = ImageDraw.Draw(layer), min(picture.size)
    middle, font = (picture.width / 2, picture.height / 2), ImageFont.load_default(side // 5)
    draw.text(middle, "StockPix", (255, 255, 255, 200), font, "mm", stroke_width=1)
    draw.rectangle((0, 0, side * 0.4, side * 0.25), (200, 20, 20, 255))
    draw.text((side * 0.03, side * 0.03), "K&Q 24", "white", ImageFont.load_default(side // 10))
    return Image.alpha_composite(picture.convert("RGBA"), layer).convert("RGB")


def frame(picture, dice):
    """An ornate one. Equal dice give an equal frame."""
    framed = Image.new("RGB", (520, 420), "#753")
    draw = ImageDraw.Draw(framed)
    for _ in range(900):
        x, y, radius = dice.randrange(520), dice.randrange(420), dice.randint(4, 14)
        shade = f"hsl(40,70%,{dice.randint(10, 90)}%)"
        draw.regular_polygon((x, y, radius), dice.randint(3, 6), dice.randrange(90), shade)
    framed.paste(ImageOps.fit(picture, (400, 300)), (60, 60))
    return framed


def page(dice):
    """Of text. Other dice give other words in the same layout."""
    sheet, font = Image.new("RGB", (620, 880), "white"), ImageFont.load_default(16)
    ImageDraw.Draw(sheet).text((50, 30), "Minutes of the meeting", "black", font_size=30)
    lines = (_words(dice, 12) for _ in range(32))
    ImageDraw.Draw(sheet).text((50, 90), "\n".join(lines), "black", font, spacing=8)
    return sheet


def edits(others):
    """Each kind of edit by its name. Collages are filled up from the other pictures."""
    return {
        "crop to a half": crop,
        "crop to a fifth": lambda picture, dice: crop(picture, dice, 0.2),
        "rotation": rotation,
        "mirror image": mirror,
        "screenshot": screenshot,
        "collage": lambda picture, dice: collage(picture, dice, others),
        "meme": meme,
        "photo of a print": photo_of_print,
        "recolouring": recolouring,
        "quality 10": compression,
        "160 px grey": small_grey,
        "several at once": several,
    }


def shared_decorations():
    """Each gives different pictures something in common that does not make them a match."""
    return {
        "watermark and logo": lambda picture: watermark(picture, random.Random(0)),
        "frame": lambda picture: frame(picture, random.Random(0)),
        "desktop app": lambda picture: screenshot(picture, random.Random(0)),
        "phone app": lambda picture: screenshot(picture, random.Random(1)),
        "caption": lambda picture: meme(picture, random.Random(0)),
    }


def _words(dice, count):
    return " ".join(dice.sample(WORDS.split(), count))
