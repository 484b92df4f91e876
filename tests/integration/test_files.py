import io
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from lookalike.connection import Connection
from lookalike.files import IMAGE_BYTES
from tests.pictures import picture


def test_every_valid_sample_indexes_and_every_broken_one_is_named(photos, data):
    folder = data / "formats"
    files = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    broken = {name for name in files if name.startswith("pngsuite/broken/")}

    report = photos.index(folder)

    assert {(f.id, f.reason) for f in report.failed} == {(n, "UNREADABLE_IMAGE") for n in broken}
    assert {image.id for image in photos.images()} == files - broken
    hits = photos.search(id="orientation/Landscape_6.jpg", limit=8).hits
    assert {hit.metadata["folder"] for hit in hits} == {"orientation"}


def test_a_dot_a_panorama_and_a_200_megapixel_photo_index(photos, tmp_path):
    sizes = {"dot.jpg": (1, 1), "panorama.jpg": (30_000, 300), "phone.jpg": (16_320, 12_240)}
    scene = Image.open(io.BytesIO(picture(1)))
    for name, size in sizes.items():
        scene.resize(size, Image.NEAREST).save(tmp_path / name)

    assert photos.index(tmp_path).failed == []
    assert {image.id: (image.width, image.height) for image in photos.images()} == sizes
    assert Image.open(io.BytesIO(photos.thumbnail("phone.jpg"))).size == (256, 192)


def test_each_bad_file_is_named_with_its_cause(photos, tmp_path):
    whole = picture(1, (640, 480), "JPEG")
    files = {"cut.jpg": whole[:5000], "empty.jpg": b"", "page.jpg": b"<html>", "whole.jpg": whole}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with (tmp_path / "huge.tif").open("wb") as sparse:
        sparse.truncate(IMAGE_BYTES + 1)

    causes = {failure.id: failure.message for failure in photos.index(tmp_path).failed}

    assert "cut off" in causes["cut.jpg"]
    assert "empty" in causes["empty.jpg"]
    assert "not an image" in causes["page.jpg"]
    assert "256 MiB" in causes["huge.tif"]
    assert [image.id for image in photos.images()] == ["whole.jpg"]


def test_overload_is_refused_and_the_sdk_waits(photos, monkeypatch):
    reasons, patience = [], Connection._patience
    monkeypatch.setattr(Connection, "_patience", lambda c, r: reasons.append(r) or patience(c, r))
    # Bytes after the end make each a new file, slow enough to decode that the calls overlap.
    large = picture(1, (3000, 2000), compress_level=1)
    with ThreadPoolExecutor(14) as pool:
        list(pool.map(lambda n: photos.add(str(n), large + bytes(n)), range(14)))
    assert {failure.reason for failure in reasons} == {"OVERLOADED"}
    assert photos.count() == 14
