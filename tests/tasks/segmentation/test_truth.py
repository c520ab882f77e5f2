import numpy as np
import pytest

from sequester.datasets.overlaps import Contents
from sequester.datasets.reading import import_dataset
from sequester.outputs.masks import files
from sequester.spec.datasets import parse_dataset
from sequester.tasks.segmentation.truth import CITYSCAPES, mask_paths
from tests.support.datasets import refusal, write
from tests.support.masks import CLASSES, NAMES, mask, png

WITH_VOID = mask(0, 4)  # 3 is the place after the classes
COLOURS = [(70, 130, 180), (128, 64, 128), (0, 0, 142), (0, 0, 0)]


@pytest.fixture
def read(tmp_path, store):
    def read(contents, **keys):
        paths = {name.split("/")[0].split(".")[0]: tmp_path / name.split("/")[0] for name in contents}
        write(tmp_path, contents)
        dataset = import_dataset(parse_dataset({"format": "masks"} | paths | keys), store)
        return dataset, [files.load(store.path(image.blob)) for image in dataset.truth.images]

    return read


def one(content, **more):
    return {"images/a.png": None, "truth/a.png": content} | more


@pytest.mark.parametrize("void", [3, 255])
def test_ignored_numbers_become_the_place_after_the_classes(read, void):
    written = np.where(WITH_VOID == 3, void, WITH_VOID).astype(np.uint8)
    dataset, [found] = read(one(written) | {"class_names.txt": NAMES}, ignore=[void])
    assert np.array_equal(found, WITH_VOID) and dataset.truth.labels.label.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "table",
    [
        "name,r,g,b\nsky,70,130,180\nroad,128,64,128\ncar,0,0,142\nVoid,0,0,0\n",
        "id;Blue;Green;Red;Label\n0;180;130;70.0;sky\n1;128;64;128;road\n2;142;0;0;car\n3;0;0;0;void\n",
        "70 130 180\tsky\r\n128 64 128\t\tRoad\r\n\r\n0 0 142\tcar\r\n0 0 0\tVoid",
        "Colours of 2024\nsky;#4682B4\nroad;#804080\n;\ncar;#00008e\nvoid;#000000\n",
        "# label:color_rgb:parts:actions\nsky:70,130,180::\nroad:128,64,128::\ncar:0,0,142::\nvoid:0,0,0::\n",
    ],
)
@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_colour_masks_are_read_by_their_table(read, table, mode):
    content = png(3 - WITH_VOID, mode, COLOURS[::-1])
    dataset, [found] = read(one(content) | {"colours.txt": table, "class_names.txt": NAMES}, ignore=["void"])
    assert np.array_equal(found, WITH_VOID) and dataset.truth.classes == CLASSES


@pytest.mark.parametrize(
    ("image", "endings"),
    [
        ("leftImg8bit", ["gtFine_labelIds", "gtFine_color", "gtFine_instanceIds"]),
        ("leftImg8bit", ["gtFine_labelIds", "gtFine_labelTrainIds"]),
        ("rgb_anon", ["gt_labelIds", "gt_labelTrainIds", "gt_labelColor", "gt_invIds", "gt_invGray"]),
    ],
)
def test_cityscapes_and_acdc_folders_are_read_as_they_come(read, image, endings):
    train = mask(1, 20)
    ids = {
        "labelIds": np.array([*CITYSCAPES.values(), 4], np.uint8)[train],
        "labelTrainIds": np.where(train == 19, 255, train).astype(np.uint8),
    }
    contents = {f"truth/ulm/ulm_01_{ending}.png": ids.get(ending.partition("_")[2]) for ending in endings}
    dataset, [found] = read(contents | {f"images/ulm/ulm_01_{image}.png": None, "truth/ulm/ulm_01_polygons.json": "{}"})
    assert np.array_equal(found, train) and dataset.truth.classes[13] == "car"
    assert len(mask_paths(contents)) == 1, "only that file is released"


def test_with_no_class_names_the_table_gives_the_classes_without_the_ignored_ones(read):
    table = "Void 0 0 0\nsky 70 130 180\nroad 128 64 128\ncar 0 0 142"
    dataset, [found] = read(one(png(WITH_VOID, "RGB", COLOURS)) | {"colours.txt": table}, ignore=["Void"])
    assert np.array_equal(found, WITH_VOID) and dataset.truth.classes == CLASSES


def test_one_street_in_several_fogs_is_one_group(read):
    images = {f"images/{s}_leftImg8bit_foggy_beta_{beta}.png": None for s in "ab" for beta in (0.01, 0.02)}
    dataset, found = read(images | {f"truth/{s}_gtFine_labelTrainIds.png": mask(0) for s in "ab"})
    assert (len(found), len({item.group for item in dataset.truth.items})) == (4, 2)


def test_the_same_mask_in_two_datasets_is_an_overlap_of_labels(read):
    first = Contents.of(read(one(mask(0)) | {"class_names.txt": NAMES})[0])
    for content, shared in ((png(mask(0), "P"), [0]), (png(mask(1)), [])):
        other = read(one(content) | {"class_names.txt": NAMES, "images/a.png": np.full((48, 64, 3), 9, np.uint8)})[0]
        assert first.labels_in(Contents.of(other)) == shared


@pytest.mark.parametrize(
    ("contents", "keys", "message"),
    [
        (one(WITH_VOID), {}, "truth/a.png: It has the number 3"),
        (one(WITH_VOID), {}, "add it to `ignore`"),
        (one(mask(0)[:24]), {}, "It is 64×24, and its image is 64×48"),
        (one(png(WITH_VOID, "RGB", COLOURS)), {}, "Give `colours`"),
        (one(png(WITH_VOID, "RGB", COLOURS), **{"colours.txt": "sky 70 130 180"}), {}, "which is not in `colours`"),
        (one(mask(0), **{"colours.txt": "sky 1 2 3\nraod 4 5 6"}), {}, "Did you mean 'road'"),
        (one(mask(0), **{"colours.txt": "sky 0 1 2 3"}), {}, "Line 1"),
        (one(mask(0)), {"ignore": ["cars"]}, "Did you mean 'car'"),
        (one(mask(0)), {"ignore": [0, 1, 2]}, "Every pixel is ignored"),
        (one(mask(0), **{"images/b.png": None}), {}, "Images with no labels: images/b.png"),
        (one(mask(0), **{"truth/b.png": mask(0)}), {}, "truth/b.png: There is no image 'b'"),
    ],
    ids=range(11),
)
def test_wrong_truth_is_refused_with_its_cause(read, contents, keys, message):
    assert message in refusal(read, contents | {"class_names.txt": NAMES}, **keys)
