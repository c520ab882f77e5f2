import io

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from sequester.datasets.image_files import decode, encode
from tests.support.datasets import noise, refusal

COLOUR = noise(0)
GREY = COLOUR[:, :, 0]


def saved(image, format, **options):
    buffer = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(buffer, format, **options)
    return io.BytesIO(buffer.getvalue())


def by_opencv(values, suffix):
    return io.BytesIO(cv2.imencode(suffix, values[..., ::-1] if values.ndim == 3 else values)[1].tobytes())


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("pixels", [COLOUR, GREY], ids=["colour", "grey"])
def test_16_bits_are_scaled_and_not_clipped(pixels, suffix):
    decoded = decode(by_opencv(pixels.astype(np.uint16) * 257, suffix))
    assert decoded.shape == COLOUR.shape
    assert (decoded == np.atleast_3d(pixels)).all()


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("pixels", [COLOUR, GREY], ids=["colour", "grey"])
def test_8_bit_values_in_a_16_bit_file_are_not_taken_for_black(pixels, suffix):
    assert "no value above 255" in refusal(decode, by_opencv(pixels.astype(np.uint16), suffix))


def test_16_bit_planes_are_not_misread():
    file = io.BytesIO()
    tifffile.imwrite(
        file, COLOUR.transpose(2, 0, 1).astype(np.uint16) * 257, photometric="rgb", planarconfig="separate"
    )
    assert "plane by plane" in refusal(decode, io.BytesIO(file.getvalue()))


def test_floats_from_0_to_1_are_scaled():
    assert (decode(saved(GREY.astype(np.float32) / 255, "TIFF")) == GREY[:, :, None]).all()


@pytest.mark.parametrize(
    "values",
    [GREY.astype(np.float32), np.full((4, 4), np.nan, np.float32), GREY.astype(np.int32), COLOUR.astype(np.float32)],
    ids=["floats to 255", "NaN", "32 bits", "colour floats"],
)
def test_values_with_no_known_white_are_refused(values):
    assert "bits" in refusal(decode, by_opencv(values, ".tiff"))


def test_other_modes_give_the_colours_that_they_show():
    image = Image.fromarray(COLOUR)
    palette = image.quantize(16)
    assert (decode(saved(image.convert("CMYK"), "TIFF")) == COLOUR).all()
    assert (decode(saved(image.convert("RGBA"), "PNG")) == COLOUR).all()
    assert (decode(saved(Image.fromarray(GREY).convert("LA"), "PNG")) == GREY[:, :, None]).all()
    assert (decode(saved(palette, "PNG", transparency=bytes([128] * 16))) == np.asarray(palette.convert("RGB"))).all()
    flat = Image.new("RGB", (16, 16), (200, 40, 90))
    assert np.abs(decode(saved(flat.convert("CMYK"), "JPEG")) - np.array([200, 40, 90])).max() <= 2


def test_a_phones_mpo_gives_its_main_photo():
    main = Image.fromarray(COLOUR)
    mpo = saved(main, "MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))])
    assert (decode(mpo) == decode(saved(main, "JPEG"))).all()


@pytest.mark.parametrize("data", [b"", b"not an image", encode(COLOUR)[:2000], saved(COLOUR, "GIF").read()], ids=len)
def test_a_broken_or_foreign_file_is_refused(data):
    assert "Save it" in refusal(decode, io.BytesIO(data))


@pytest.mark.parametrize("pixels", [COLOUR, COLOUR[:1, :1], COLOUR[:1], COLOUR[::-2, 3:9, ::-1], COLOUR.swapaxes(0, 1)])
def test_another_decoder_reads_our_png_as_the_same_pixels(pixels):
    read = cv2.imdecode(np.frombuffer(encode(pixels), np.uint8), cv2.IMREAD_UNCHANGED)
    assert read.shape == pixels.shape and (read[..., ::-1] == pixels).all()
