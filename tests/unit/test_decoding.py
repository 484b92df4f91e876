import io
import struct
import zlib
from itertools import combinations

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageDraw

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.extractor import previews
from lookalike_services.extractor.decode.reader import decode
from tests.pictures import picture


def encoded(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def difference(one, other):
    return np.abs(one.cells - other.cells).mean()


def refusal(data):
    with pytest.raises(ServiceError) as raised:
        decode(data)
    return raised.value


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def exif_of(orientation, taken="2021:02:03 04:05:06"):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    return exif.tobytes()


@pytest.fixture
def scene():
    return Image.open(io.BytesIO(picture(1)))


def test_every_valid_sample_is_read(data):
    files = [file for file in data.glob("formats/*/*") if file.is_file()]
    assert len(files) > 200
    for file in files:
        read = decode(file.read_bytes())
        assert read.rgb.dtype == np.uint8 and read.rgb.shape[2] == 3, file
        assert previews.thumbnail(read) and previews.fingerprint(read), file


def test_every_broken_sample_is_refused(data):
    for file in data.glob("formats/pngsuite/broken/*"):
        assert refusal(file.read_bytes()).reason is Reason.UNREADABLE_IMAGE, file


@pytest.mark.parametrize(
    "pattern",
    [
        "orientation/*",
        "same-picture/*",
        "pillow/hopper.*",
        "pillow/rot*.avif",
        "pillow/iss634.*",
        "heif/RGB_1[02]*",
    ],
)
def test_one_picture_looks_the_same_however_it_is_stored(data, pattern):
    first, *others = (decode(file.read_bytes()) for file in data.glob(f"formats/{pattern}"))
    for other in others:
        assert (other.width, other.height) == (first.width, first.height)
        assert difference(first, other) < 5


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_rotation_is_applied_once_and_the_date_is_read(scene, format):
    lying = scene.transpose(Image.Transpose.ROTATE_90)
    read = decode(encoded(lying, format, exif=exif_of(6)))
    assert (read.width, read.height, read.format) == (96, 64, format)
    assert difference(read, decode(encoded(scene))) < 5
    assert read.taken == "2021-02-03T04:05:06"


def test_a_colour_profile_is_applied(data):
    file = data / "formats/icc/rgb-to-gbr-test.jpg"
    plain = decode(encoded(Image.fromarray(np.asarray(Image.open(file))), "BMP"))
    shown = decode(file.read_bytes())
    assert np.abs(shown.cells - np.roll(plain.cells, 1, axis=2)).mean() < 3


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "metadata",
    [
        {"exif": b"Exif\0\0MM\0*\xff\xff\xff\xff"},
        {"exif": b"Exif\0\0nonsense"},
        {"exif": exif_of(9, "0000:00:00 00:00:00")},
        {"icc_profile": b"nonsense"},
    ],
)
def test_broken_metadata_is_ignored(scene, format, metadata):
    read = decode(encoded(scene, format, **metadata))
    assert difference(read, decode(encoded(scene, format))) == 0 and read.taken == ""


@pytest.mark.parametrize("at", [33, -12], ids=["before the pixels", "after the pixels"])
@pytest.mark.parametrize(
    "chunk",
    [
        png_chunk(b"tEXt", b"Title\0text")[:-4] + bytes(4),
        png_chunk(b"zTXt", b"Title\0\0" + zlib.compress(bytes(3_000_000))),
        png_chunk(b"pHYs", b"\0"),
    ],
    ids=["wrong checksum", "long text", "short chunk"],
)
def test_broken_png_metadata_is_ignored(chunk, at):
    data = picture(1)
    assert difference(decode(data[:at] + chunk + data[at:]), decode(data)) == 0


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_drawings_on_transparency_stay_different(mode):
    def drawing(ink, box):
        image = Image.new("RGBA", (64, 64), (ink, ink, ink, 0))
        ImageDraw.Draw(image).rectangle(box, (ink, ink, ink, 255))
        return decode(encoded(image.convert(mode)))

    drawings = [drawing(ink, box) for ink in (0, 255) for box in ((5, 5, 30, 60), (5, 5, 60, 30))]
    assert all(difference(a, b) > 20 for a, b in combinations(drawings, 2))
    assert drawings[0].rgb[0, 0].tolist() == [255, 255, 255]


@pytest.mark.parametrize(
    ("white", "dtype", "format"),
    [(65535, np.uint16, "PNG"), (4095, np.uint16, "TIFF"), (1, np.float32, "TIFF")],
)
def test_deep_greys_keep_their_range(white, dtype, format):
    ramp = np.linspace(0, white, 256).astype(dtype)[None]
    read = decode(encoded(Image.fromarray(ramp), format))
    assert read.rgb[0, :, 0].tolist() == list(range(256))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF"])
@pytest.mark.parametrize("kept", [0.05, 0.5, 0.9])
def test_a_cut_off_file_is_refused(format, kept):
    data = picture(1, (300, 200), format)
    assert "cut off" in refusal(data[: int(len(data) * kept)]).message


def test_a_cut_off_heic_is_refused(data):
    whole = (data / "formats/heif/arrow.heic").read_bytes()
    assert "cut off" in refusal(whole[: len(whole) // 2]).message


@pytest.mark.parametrize("format", ["EPS", "PCX", "JPEG2000"])
def test_other_formats_that_pillow_knows_are_refused(format):
    assert "supported format" in refusal(picture(1, format=format)).message


@pytest.mark.parametrize(
    "tags", [{ExifTags.Base.NewSubfileType: 1}, {ExifTags.Base.DNGVersion: b"\1\4\0\0"}]
)
def test_a_raw_file_is_not_read_as_its_preview(scene, tags):
    assert "RAW" in refusal(encoded(scene, "TIFF", tiffinfo=tags)).message


def test_too_many_pixels_are_refused_from_the_header_alone():
    header = png_chunk(b"IHDR", struct.pack(">2I5B", 20_000, 20_000, 8, 2, 0, 0, 0))
    error = refusal(
        b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b"") + png_chunk(b"IEND", b"")
    )
    assert error.reason is Reason.LIMIT_EXCEEDED and "20000x20000" in error.message


@pytest.mark.parametrize("size", [(1, 1), (60_000, 300), (1, 9_000), (16_320, 12_240)])
def test_extreme_sizes_are_read_at_a_bounded_working_size(size):
    read = decode(encoded(Image.new("L", size, 200), "JPEG"))
    assert (read.width, read.height) == size
    assert read.rgb.size < 3 * 4096 * 448 and (read.rgb == 200).all()
    assert max(Image.open(io.BytesIO(previews.thumbnail(read))).size) == min(max(size), 256)


def test_a_thumbnail_is_upright_and_has_no_metadata():
    photo = picture(1, (1200, 900), "JPEG", exif=exif_of(6), comment="private")
    thumbnail = Image.open(io.BytesIO(previews.thumbnail(decode(photo))))
    assert thumbnail.size == (192, 256)
    assert not thumbnail.getexif() and "comment" not in thumbnail.info


def dated(format="JPEG", **dates):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base[name]: dates[name] for name in dates})
    return decode(encoded(Image.new("RGB", (8, 8)), format, exif=exif.tobytes())).taken


@pytest.mark.parametrize(
    ("written", "taken"),
    [
        ("2021-02-03 04:05:06", "2021-02-03T04:05:06"),
        ("2021-02-03T04:05:06.25+01:00", "2021-02-03T04:05:06"),
        (" 2021/2/3 4:05:06\0\0", "2021-02-03T04:05:06"),
        (b"2021.02.03 04.05.06", "2021-02-03T04:05:06"),
        ("2021-02-03 04-05-06", "2021-02-03T04:05:06"),
        ("2021:02:03 04:05", "2021-02-03T04:05:00"),
        ("2021:02:03 04:05-07:00", "2021-02-03T04:05:00"),
        ("2021:02:03 04:05:06 PM", "2021-02-03T16:05:06"),
        ("2021:02:03", "2021-02-03"),
        ("2021:02:03   :  :  ", "2021-02-03"),
        ("2021:02:03 25:05:06", "2021-02-03"),
        ("2021:02:30 04:05:06", ""),
        ("03/02/2021 04:05:06", ""),
        ("    :  :     :  :  ", ""),
    ],
)
def test_spellings_of_the_date(written, taken):
    assert dated(DateTimeOriginal=written) == taken


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_the_date_of_digitising_stands_in_for_a_missing_one(format):
    digitised = {"format": format, "DateTimeDigitized": "2022:01:01 00:00:00"}
    assert dated(**digitised) == "2022-01-01T00:00:00"
    assert dated(**digitised, DateTimeOriginal="0000:00:00 00:00:00") == "2022-01-01T00:00:00"
    assert dated(**digitised, DateTimeOriginal="1999:01:01 00:00:00") == "1999-01-01T00:00:00"


@pytest.mark.parametrize("format", ["TIFF", "PNG", "JPEG", "BMP"])
@pytest.mark.parametrize(
    ("dpi", "size"),
    [((204, 98), (96, 133)), ((100, 200), (192, 64)), ((300, 299), (96, 64)), ((72, 1), (96, 64))],
)
def test_pixels_are_made_square(scene, format, dpi, size):
    read = decode(encoded(scene, format, dpi=dpi))
    assert (read.width, read.height) == size == read.rgb.shape[1::-1]


@pytest.mark.parametrize("format", ["TIFF", "JPEG"])
def test_a_fax_that_lies_on_its_side_is_stretched_along_its_own_lines(scene, format):
    read = decode(encoded(scene, format, dpi=(200, 100), exif=exif_of(6)))
    assert (read.width, read.height) == (128, 96) == read.rgb.shape[1::-1]


def test_the_pixel_shape_in_a_heif_container_is_applied(scene):
    file = encoded(scene, "AVIF")
    at = file.index(b"pixi")  # a box of the same length, which can be spared
    read = decode(file[:at] + b"pasp" + struct.pack(">2I", 2, 1) + file[at + 12 :])
    assert (read.width, read.height) == (192, 64)


@pytest.mark.parametrize("format", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize(
    ("primaries", "transfer", "stored", "shown"),
    [
        (1, 13, (200, 100, 50), (200, 100, 50)),
        (2, 2, (200, 100, 50), (200, 100, 50)),
        (12, 13, (187, 105, 62), (200, 100, 50)),  # Display P3
        (9, 13, (170, 111, 63), (200, 100, 50)),  # BT.2020
        (1, 8, (55, 55, 55), (128, 128, 128)),  # linear
        (9, 16, (97, 97, 97), (101, 101, 101)),  # PQ and HLG: BT.2408's grey card, of 26 cd/m²
        (9, 18, (97, 97, 97), (101, 101, 101)),
    ],
)
def test_a_coded_colour_space_is_applied(format, primaries, transfer, stored, shown):
    patch = Image.new("RGB", (64, 64), stored)
    if format == "HEIF":
        codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
        pillow_heif.from_pillow(patch).save(stream := io.BytesIO(), quality=-1, **codes)
        file = stream.getvalue()
    elif format == "AVIF":
        file = imagecodecs.avif_encode(np.asarray(patch), primaries=primaries, transfer=transfer)
    else:
        file = encoded(patch)
        file = file[:33] + png_chunk(b"cICP", bytes([primaries, transfer, 0, 1])) + file[33:]
    assert decode(bytes(file)).rgb[32, 32].tolist() == pytest.approx(shown, abs=4)


def test_memory_is_asked_for_before_any_pixel_is_read():
    header = png_chunk(b"IHDR", struct.pack(">2I5B", 10_000, 10_000, 8, 2, 0, 0, 0))
    asked = []
    with pytest.raises(ServiceError, match="cut off"):
        decode(b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b""), asked.append)
    assert asked == [pytest.approx(4 * 10_000**2, rel=0.1)]
