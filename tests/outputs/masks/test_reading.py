import zipfile

import numpy as np
import pytest

from sequester.outputs.masks import KIND, files
from sequester.outputs.masks.reading import read_masks
from sequester.plugins.outputs import MissingOutput
from sequester.values import StoredImage
from tests.support.datasets import refusal, write
from tests.support.masks import CLASSES, mask, png

MASK = mask(0)
COLOURS = [(70, 130, 180), (128, 64, 128), (0, 0, 142)]


@pytest.fixture
def read(tmp_path, store):
    def read(contents, names=("a",), classes=CLASSES):
        with zipfile.ZipFile(tmp_path / "masks.zip", "w") as archive:
            for name, content in contents.items():
                archive.writestr(name, content)
        return read_masks(tmp_path / "masks.zip", names, [StoredImage("", "", 64, 48)] * len(names), classes, store)

    return read


@pytest.mark.parametrize(
    "content",
    [
        png(MASK, palette=COLOURS),
        png(MASK, "P"),
        png(MASK.astype(np.uint16)),
        png(MASK, "RGB"),
        png(MASK, "RGBA"),
        png(MASK, "LA"),
    ],
    ids=["palette", "grey palette", "16 bits", "RGB", "RGBA", "LA"],
)
def test_every_way_of_saving_class_numbers_gives_the_same_mask(read, store, content):
    masks, plain = read({"a.png": content}), read({"a.png": png(MASK)})
    assert np.array_equal(files.load(store.path(masks.images[0].blob)), MASK)
    assert KIND.facts(masks, []).hash == KIND.facts(plain, []).hash


def test_one_bit_masks_and_over_255_classes_are_read(read, store):
    for numbers, classes in ((MASK > 0, CLASSES), (MASK.astype(np.uint16) * 200, list(map(str, range(401))))):
        [image] = read({"a.png": png(numbers)}, classes=classes).images
        assert np.array_equal(files.load(store.path(image.blob)), numbers)


@pytest.mark.parametrize(
    "name", ["ulm_01_leftImg8bit.png", "results/val/ulm_01.PNG", "ulm/ulm_01_gtFine_labelTrainIds.png"]
)
def test_a_mask_is_found_under_any_top_folder_and_by_cityscapes_names(read, name):
    others = {"readme.txt": "Ours", "ulm_01_gtFine_color.png": b"", "__MACOSX/._ulm_01.png": b"", "figure.png": b""}
    assert len(read({name: png(MASK)} | others, names=["ulm/ulm_01_leftImg8bit"]).images) == 1


def test_a_folder_and_a_zip_give_the_same(read, tmp_path, store):
    folder = write(tmp_path / "output", {"a.png": png(MASK)})
    assert read_masks(folder, ["a"], [StoredImage("", "", 64, 48)], CLASSES, store) == read({"a.png": png(MASK)})


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"a.png": png(np.where(np.arange(64) == 5, 255, MASK).astype(np.uint8))}, "number 255, first at x = 5, y = 0"),
        ({"a.png": png(MASK + 1)}, "from 0 for sky to 2 for car"),
        ({"a.png": png(MASK[:24, :32])}, "a.png: It is 32×24, and its image is 64×48"),
        ({"a.png": png(MASK, "RGB", COLOURS)}, "It is a colour image"),
        ({"a.png": png(MASK, kind="JPEG")}, "It is a JPEG file"),
        ({"a.png": png(MASK)[:100]}, "cannot be decoded"),
        ({"a.png": png(MASK, palette=[(2, 2, 2), (0, 0, 0), (1, 1, 1)])}, "the places in the palette or the grey"),
        ({"a.png": png(MASK), "old/a.png": png(MASK)}, "both for one image"),
    ],
    ids=range(8),
)
def test_a_wrong_mask_is_refused_with_its_cause(read, contents, message):
    assert message in refusal(read, contents)


def test_missing_masks_are_named_with_the_files_that_match_nothing(read):
    with pytest.raises(MissingOutput, match=r"2 of 3 images have no mask: b\.png, c\.png\. .* no image: b\.jpg"):
        read({"a.png": png(MASK), "b.jpg": b""}, names="abc")
