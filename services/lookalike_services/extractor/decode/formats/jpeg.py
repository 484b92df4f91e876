"""JPEG, which can be decoded at a fraction of its size."""

from dataclasses import replace

from lookalike_services.extractor.decode import pillow
from lookalike_services.extractor.decode.picture import reduction
from lookalike_services.extractor.decode.source import Frame, Header


def header(data: bytes) -> Header:
    image = pillow.open_as(data, "JPEG")
    width, height = size = image.size
    factor = reduction(size)
    drafted = image.draft(None, (max(width // factor, 1), max(height // factor, 1)))
    # A progressive file's coefficients are all held until its last scan, in two bytes each.
    coefficients = width * height * len(image.getbands()) if "progressive" in image.info else 0

    def read() -> Frame:
        return replace(
            pillow.read(image, is_lossless=False),
            extent=drafted[1][2:] if drafted else None,
            pixel_aspect=pillow.pixel_aspect(image.info.get("jfif_density")),
            quantization=str(getattr(image, "quantization", "")),
        )

    return Header(str(image.format), size, pillow.memory(image) + 2 * coefficients, read)
