"""A download holds the files that the dataset's reader used, and nothing that lies beside them."""

import io
import json
import zipfile

import numpy as np
import pytest

from sequester.datasets.image_files import decode
from tests.support.challenges import BOX
from tests.support.datasets import video, voc, write

CAT = voc(("cat", *BOX))
COCO = {
    "images": [{"id": 1, "file_name": "a.png"}],
    "categories": [{"id": 1, "name": "cat"}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [8, 8, 22, 22]}],
}
YOLO = "0 0.5 0.5 0.25 0.25"
TRACK = '0 8 8 30 30 0 0 0 0 "n02123045"'
SHADES = (40, 90, 140, 190)


def released(small, files, **keys):
    """Release these files as a dataset of their own, and return its download by name."""
    write(small.folder / "train", files)
    paths = {key: f"train/{name}" for key, name in keys.items() if key not in ("format", "unlabelled")}
    table = {"format": "voc", "images": "train/photos", "release": "everything"} | keys | paths
    team = small.apply(wait=False, datasets={"train": table}, tracks={"restore": None}).team()
    team.download(small.slug, "train", small.folder / "train.zip")
    with zipfile.ZipFile(small.folder / "train.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    ("format", "used", "beside"),
    [
        ("voc", {"a.xml": CAT}, ["test.json", "test.txt"]),
        ("coco", {"train.json": json.dumps(COCO)}, ["test.xml", "test.csv"]),
        ("yolo", {"a.txt": YOLO, "classes.txt": "cat"}, ["test.json", "labels.cache", "README.txt"]),
        ("boxes", {"a.csv": "cat,8,8,30,30"}, ["test.xml", "classes.txt"]),
        ("darkface", {"a.txt": "1\n8 8 30 30"}, ["test.mat"]),
    ],
    ids=["voc", "coco", "yolo", "boxes", "darkface"],
)
def test_other_labels_and_archives_beside_the_labels_stay_behind(small, format, used, beside):
    labels = used | dict.fromkeys([*beside, "all.zip", "old/all.tar.gz"], "secret")
    files = {f"annotations/{name}": content for name, content in labels.items()}
    files |= {"photos/a.png": None, "photos/test.json": "secret", "photos/all.zip": "secret"}
    download = released(small, files, format=format, truth="annotations")
    assert download.pop("images/a.png") == (small.folder / "train/photos/a.png").read_bytes()
    assert download == {f"truth/{name}": content.encode() for name, content in used.items()}


def test_a_file_that_a_key_names_is_released_and_a_class_list_that_it_replaces_is_not(small):
    files = {"photos/a.png": None, "labels/a.txt": YOLO, "labels/classes.txt": "secret", "obj.names": "cat"}
    download = released(small, files, format="yolo", truth="labels", class_names="obj.names")
    assert list(download) == ["class_names/obj.names", "images/a.png", "truth/a.txt"]


def test_a_labelled_video_is_released_as_given_and_a_skipped_one_stays_behind(small, tmp_path):
    clip = video(tmp_path / "clip.mp4", SHADES)
    files = {f"{folder}/{name}.mp4": clip for folder in ("photos", "clean") for name in ("day", "night")}
    files |= {"labels/day.txt": TRACK, "labels/night.xml": "secret"}
    download = released(small, files, format="vatic", truth="labels", reference="clean", unlabelled="skip")
    assert download == {"images/day.mp4": clip, "reference/day.mp4": clip, "truth/day.txt": TRACK.encode()}


@pytest.mark.parametrize(("images", "frame"), [("photos", 0), ("photos", 2), ("photos/day.mp4", 0)])
def test_a_video_that_is_used_in_part_gives_only_those_frames(small, tmp_path, images, frame):
    name, clean = f"day/{frame:06}", [shade + 20 for shade in SHADES]
    files = {"photos/day.mp4": video(tmp_path / "a.mp4", SHADES), "clean/day.mp4": video(tmp_path / "b.mp4", clean)}
    files[f"labels/{name}.xml"] = CAT
    download = released(small, files, images=images, truth="labels", reference="clean", unlabelled="skip")
    assert list(download) == [f"images/{name}.png", f"reference/{name}.png", f"truth/{name}.xml"]
    reds = [np.mean(decode(io.BytesIO(download[f"{key}/{name}.png"]))[..., 0]) for key in ("images", "reference")]
    assert reds == pytest.approx([SHADES[frame], clean[frame]], abs=8)  # the codec is lossy
