import io
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from sequester.datasets.image_files import decode, keep, pixels_hash
from sequester.errors import Refusal
from sequester.outputs.images.reading import read
from sequester.plugins.outputs import Expected
from sequester.spec.tracks import TrackSpec
from tests.support.datasets import write

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)


def encoded(size=(32, 24), kind="PNG", **options):
    buffer = io.BytesIO()
    Image.fromarray(PIXELS).resize(size).save(buffer, kind, **options)
    return buffer.getvalue()


def claiming(width, height):
    """A small PNG whose header states that size."""
    png = bytearray(encoded())
    png[16:24] = struct.pack(">II", width, height)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    return bytes(png)


@pytest.fixture
def collect(tmp_path, store):
    def collect(files, max_scale=4):
        expected = Expected(["a"], [keep(PIXELS, store)], [], TrackSpec.model_construct(max_scale=max_scale))
        return read(write(tmp_path / "output", files), expected, store)[0]

    return collect


@pytest.mark.parametrize(("name", "kind"), [("a.png", "PNG"), ("a.TIF", "TIFF"), ("a.bmp", "BMP"), ("a.webp", "WEBP")])
def test_unchanged_pixels_are_known_in_any_format(collect, store, name, kind):
    assert collect({name: encoded(kind=kind, lossless=True), "notes.txt": b""}) == keep(PIXELS, store)


@pytest.mark.parametrize(("size", "kind"), [((32, 24), "JPEG"), ((128, 96), "PNG"), ((42, 31), "PNG")])
def test_an_output_is_stored_as_written(collect, store, size, kind):
    picture = collect({"a.jpg": encoded(size, kind)})
    assert store.path(picture.blob).read_bytes() == encoded(size, kind)
    assert (picture.width, picture.height, picture.pixels) == (*size, pixels_hash(decode(store.path(picture.blob))))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("files", "max_scale", "advice"),
    [
        ({"a.png": encoded((160, 120))}, 4, "up to 4 times"),
        ({"a.png": encoded((64, 48))}, 1, "same size"),
        ({"a.png": encoded((16, 12))}, 4, "may not be smaller"),
        ({"a.png": encoded((32, 32))}, 4, "both sides alike"),
        ({"a.png": claiming(12_000, 9_000)}, 4, "12000×9000"),
        ({"a.png": claiming(2_000_000, 2_000_000)}, 4, "cannot be decoded"),
        ({"a.png": encoded() + bytes(5 << 20)}, 4, "far more than its pixels need"),
        ({"a.png": encoded(kind="GIF")}, 4, "not a PNG"),
        ({"a.png": b""}, 4, "not a PNG"),
        ({"a.png": encoded(), "a.jpg": encoded(kind="JPEG")}, 4, "both for one input"),
    ],
)
def test_a_bad_output_is_explained(collect, files, max_scale, advice):
    with pytest.raises(Refusal, match=advice):
        collect(files, max_scale)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "WEBP"])
def test_a_damaged_image_is_read_or_is_refused(collect, kind):
    random = np.random.default_rng(1)
    for _ in range(40):
        content = np.frombuffer(encoded(kind=kind), np.uint8).copy()
        content[random.integers(0, 160, 3)] = random.integers(0, 256, 3)
        with suppress(Refusal):
            assert 32 <= collect({"a.png": content.tobytes()}).width <= 128
