"""HEIC and AVIF, which share the HEIF container."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import pillow_heif

from lookalike_services.extractor.decode import pillow
from lookalike_services.extractor.decode.cicp import Cicp
from lookalike_services.extractor.decode.exif import SIDEWAYS
from lookalike_services.extractor.decode.source import Frame, Header

type Box = tuple[bytes, memoryview]  # its type and its body

pillow_heif.register_heif_opener()


def header(data: bytes) -> Header:
    image = pillow.open_as(data, "AVIF", "HEIF")
    _check_is_whole(data)

    def read() -> Frame:
        frame = pillow.read(image, is_lossless=False)
        # libheif also finds the colours of a grid that has them on its tiles alone.
        if not frame.colours and (nclx := image.info.get("nclx_profile")):
            colours = Cicp(nclx["color_primaries"], nclx["transfer_characteristics"])
            frame = replace(frame, colours=colours)
        with suppress(LookupError, ValueError, ZeroDivisionError, struct.error):
            frame = _with_properties(frame, _primary_properties(memoryview(data)))
        return frame

    return Header(str(image.format), image.size, pillow.memory(image, decoder=14), read)


def _with_properties(frame: Frame, properties: list[Box]) -> Frame:
    """Neither decoder tells a pixel's shape, and Pillow's does not tell an AVIF's colours."""
    is_turned = any(kind == b"irot" and body[0] % 2 for kind, body in properties)
    for kind, body in properties:
        if kind == b"colr" and bytes(body[:4]) == b"nclx" and not frame.colours:
            frame = replace(frame, colours=Cicp(*struct.unpack_from(">2H", body, 4)))
        elif kind == b"pasp":
            width, height = struct.unpack(">2I", body)
            if is_turned and frame.orientation not in SIDEWAYS:  # the decoder has turned it
                width, height = height, width
            frame = replace(frame, pixel_aspect=width / height)
    return frame


def _primary_properties(file: memoryview) -> list[Box]:
    meta = dict(_boxes(dict(_boxes(file))[b"meta"][4:]))
    primary = int.from_bytes(meta[b"pitm"][4:])
    item_properties = dict(_boxes(meta[b"iprp"]))
    properties, links = list(_boxes(item_properties[b"ipco"])), item_properties[b"ipma"]
    id_bytes, link_bytes = 4 if links[0] else 2, 2 if links[3] & 1 else 1
    start = 8
    while True:
        item = int.from_bytes(links[start : start + id_bytes])
        first = start + id_bytes + 1
        start = first + links[first - 1] * link_bytes
        if item == primary:
            break
    # A link's top bit says whether it is essential. The rest counts from 1.
    numbers = (
        int.from_bytes(links[at : at + link_bytes]) % 2 ** (8 * link_bytes - 1)
        for at in range(first, start, link_bytes)
    )
    return [properties[number - 1] for number in numbers if number]


def _check_is_whole(data: bytes) -> None:
    """libheif would leave the missing tiles of a cut-off photo blank."""
    for kind, _, end in _spans(memoryview(data)):
        if kind == b"mdat" and end > len(data):
            raise ValueError(f"its last {end - len(data):,} bytes are missing")


def _boxes(view: memoryview) -> Iterator[Box]:
    return ((kind, view[start:end]) for kind, start, end in _spans(view))


def _spans(view: memoryview) -> Iterator[tuple[bytes, int, int]]:
    """Each box's type, and where its body claims to start and end."""
    start = 0
    while start + 8 <= len(view):
        length, kind = struct.unpack_from(">I4s", view, start)
        body = start + 8
        if length == 1:
            length, body = int.from_bytes(view[body : body + 8]), body + 8
        end = start + length if length >= 8 else len(view)
        yield kind, body, end
        start = end
