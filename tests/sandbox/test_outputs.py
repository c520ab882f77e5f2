import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from sequester.errors import Failure, RunFailed
from sequester.formats.pictures import decode, keep, pixels_hash
from sequester_worker.sandbox.outputs import collect_pictures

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
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        return collect_pictures(tmp_path, list(files), ["a"], [keep(PIXELS, store)], max_scale, store)[0]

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
        ({"a.png": claiming(2_000_000, 2_000_000)}, 4, "not a usable image"),
        ({"a.png": encoded() + bytes(5 << 20)}, 4, "far more than its pixels need"),
        ({"a.png": encoded(kind="GIF")}, 4, "not a PNG"),
        ({"a.png": b""}, 4, "not a PNG"),
        ({"a.png": encoded(), "a.jpg": encoded(kind="JPEG")}, 4, "both for one input"),
    ],
)
def test_a_bad_output_is_explained(collect, files, max_scale, advice):
    with pytest.raises(RunFailed, match=advice) as caught:
        collect(files, max_scale)
    assert caught.value.failure == Failure.BAD_OUTPUT


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "WEBP"])
def test_a_damaged_image_is_read_or_is_a_bad_output(collect, kind):
    random = np.random.default_rng(1)
    for _ in range(40):
        content = np.frombuffer(encoded(kind=kind), np.uint8).copy()
        content[random.integers(0, 160, 3)] = random.integers(0, 256, 3)
        try:
            assert 32 <= collect({"a.png": content.tobytes()}).width <= 128
        except RunFailed as failed:
            assert failed.failure == Failure.BAD_OUTPUT


def test_boxes_go_to_the_item_that_they_were_written_for(bench):
    script = f"""
        name=$(sha256sum /input/* | grep {bench.pictures[1].blob} | cut -d/ -f3)
        echo "dog 0.5 3 4 20 21" > /output/${{name%.png}}.txt
    """
    found = bench.sh(script, outputs="boxes").outputs
    assert (found.item.tolist(), found.label.tolist(), found.xyxy.tolist()) == ([1], [1], [[3, 4, 20, 21]])


@pytest.mark.parametrize("script", ["true", "mkdir /output/results"])
def test_a_detector_that_writes_no_file_has_failed(bench, script):
    assert bench.sh(script, outputs="boxes").failure == Failure.MISSING_OUTPUT


def test_a_detector_that_finds_nothing_says_so_in_a_file(bench):
    result = bench.sh("echo [] > /output/results.json", outputs="boxes")
    assert (result.failure, result.files, result.outputs.xyxy.shape) == (None, 1, (0, 4))


@pytest.mark.parametrize("rows", ["cat nan 3 4 20 21", "cat 1 3 4 20 21\\n" * 3])
def test_bad_boxes_are_a_bad_output(bench, rows):
    script = f"cd /input; for name in *; do printf '{rows}' > /output/${{name%.png}}.txt; done"
    assert bench.sh(script, outputs="boxes", max_detections=2).failure == Failure.BAD_OUTPUT
