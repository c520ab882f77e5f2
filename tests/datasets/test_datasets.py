import json
import sys
import tomllib
from dataclasses import asdict

import numpy as np
import pytest

from sequester.datasets import image_files, videos
from sequester.datasets.pinning import hashed, local_files, materialized
from sequester.datasets.reading import import_dataset, survey
from sequester.datasets.statistics import describe
from sequester.errors import Outage
from sequester.spec.datasets import DatasetSpec
from sequester.storage import store as store_module
from sequester.storage.packing import pack
from tests.support.datasets import away_once, dataset, noise, refusal, video, voc, write

CAR = voc(("car", 1, 1, 9, 9))


@pytest.fixture
def encoded(monkeypatch):
    calls = []
    encode = image_files.encode
    monkeypatch.setattr(image_files, "encode", lambda pixels: calls.append(pixels.shape) or encode(pixels))
    return calls


def test_all_problems_are_reported_at_once(tmp_path):
    files = {f"images/{name}": None for name in ("a.png", "a.jpg", "b.png", "unlabelled.png")}
    files |= {"images/broken.png": b"?", "truth/broken.xml": CAR, "truth/a.xml": CAR, "truth/orphan.xml": CAR}
    files |= {"truth/b.xml": voc(("car", 9, 1, 1, 9), ("car", 1, 9, 9, 1))}
    assert [line.split(". ")[0] for line in refusal(survey, dataset(tmp_path, "voc", files)).splitlines()] == [
        "images/a.jpg and images/a.png are both named 'a'",
        "images/broken.png: It is not a PNG, JPEG, TIFF, BMP or WebP of 8 or 16 bits",
        "truth/orphan.xml: There is no image 'orphan'",
        "Images with no labels: images/unlabelled.png",
        "truth/b.xml, object 1: xmax (1) is less than xmin (9)",
        "truth/b.xml, object 2: ymax (1) is less than ymin (9)",
    ]


@pytest.mark.parametrize(("unlabelled", "names"), [("empty", ["a", "b"]), ("skip", ["b"])])
def test_the_organizer_says_what_an_unlabelled_image_is(tmp_path, unlabelled, names):
    files = {"images/a.png": None, "images/b.png": None, "truth/b.xml": CAR}
    found = survey(dataset(tmp_path, "voc", files, unlabelled=unlabelled))
    assert [item.name for item in found.truth.items] == names
    assert found.truth.boxes.item.tolist() == [names.index("b")]
    assert "images/a.png" in found.warnings[0]


def test_keys_that_do_not_fit_the_format_are_refused(tmp_path):
    spec = dataset(tmp_path, "voc", {"images/a.png": None, "superclasses.txt": ""}, reference=tmp_path / "absent")
    said = refusal(survey, spec)
    assert all(part in said for part in ("needs `truth`", "no use for `superclasses`", "`reference`: There is no"))


def test_a_second_import_encodes_only_what_is_missing(tmp_path, store, encoded):
    files = {"images/a.png": None, "images/b.png": None, "images/clip.avi": video(tmp_path / "v.avi", [0, 90, 180])}
    spec = dataset(tmp_path, "images", files)
    steps = []
    first = import_dataset(spec, store, lambda *step: steps.append(step))
    assert steps == [(done, 5) for done in range(6)]
    assert pack(import_dataset(spec, store)) == pack(first)
    assert len(encoded) == 5
    for lost in (0, 3):
        store.path(first.pictures[lost].blob).unlink()
    assert pack(import_dataset(spec, store)) == pack(first)
    assert len(encoded) == 7
    write(tmp_path, {"images/a.png": noise(1)})
    assert (image_files.decode(store.path(import_dataset(spec, store).pictures[0].blob)) == noise(1)).all()


def stored(spec, store):
    """As the server sees a dataset."""
    files = local_files(spec)
    for file in files.values():
        store.put(file.read_bytes())
    return materialized(spec, hashed(files), store)


def test_corrected_labels_read_no_image_past_its_header(tmp_path, store, monkeypatch):
    spec = dataset(tmp_path, "voc", {"images/a.png": None, "truth/a.xml": CAR})
    with stored(spec, store) as placed:
        first = import_dataset(placed, store)
    write(tmp_path, {"truth/a.xml": voc(("bus", 1, 1, 9, 9))})
    monkeypatch.setattr(image_files, "decode", None)
    monkeypatch.setattr(store_module, "file_hash", None)
    with stored(spec, store) as placed:
        second = import_dataset(placed, store)
    assert (second.pictures, second.truth.classes) == (first.pictures, ["bus"])


def test_the_server_finds_the_items_that_a_dry_run_finds(tmp_path, store):
    spec = dataset(tmp_path, "images", {"images/day/a.png": None, "images/Thumbs.db": "previews"})
    (spec.images / "latest").symlink_to("day")
    assert list(local_files(spec)) == ["images/images/day/a.png"]
    with stored(spec, store) as placed:
        assert survey(placed).truth.items == survey(spec).truth.items


def test_damaged_pixels_are_reported_and_the_rest_is_kept(tmp_path, store, encoded):
    cut = image_files.encode(noise(0))[:2000]
    encoded.clear()
    spec = dataset(tmp_path, "images", {"images/a.png": cut, "images/b.png": None, "images/c.png": cut})
    assert [line.split(":")[0] for line in refusal(import_dataset, spec, store).splitlines()] == [
        "images/a.png",
        "images/c.png",
    ]
    write(tmp_path, {"images/a.png": None, "images/c.png": None})
    import_dataset(spec, store)
    assert len(encoded) == 3


def test_copies_share_a_group_and_are_reported(tmp_path, store):
    files = {"images/a.png": noise(0), "images/b.png": None, "images/c.bmp": noise(0)}
    imported = import_dataset(dataset(tmp_path, "images", files), store)
    assert [item.group for item in imported.truth.items] == ["a", "b", "a"]
    assert "a = c" in imported.warnings[0]


@pytest.mark.parametrize("suffix", ["avi", "MP4", "mov", "mkv", "webm", "mpg", "wmv"])
def test_a_video_is_a_sequence_of_its_frames(tmp_path, store, suffix):
    clip = video(tmp_path / f"v.{suffix}", [0, 100, 200])
    imported = import_dataset(dataset(tmp_path, "images", {f"images/{n}.{suffix}": clip for n in "ab"}), store)
    assert [(item.name, item.group, item.sequence, item.frame) for item in imported.truth.items] == [
        (f"{name}/00000{frame}", name, name, frame) for name in "ab" for frame in range(3)
    ]
    colours = [image_files.decode(store.path(picture.blob)).mean(axis=(0, 1)) for picture in imported.pictures[:3]]
    assert np.abs(np.array(colours) - [[0, 0, 0], [100, 0, 0], [200, 0, 0]]).max() < 8


def test_an_outage_of_the_store_is_not_blamed_on_a_video_and_costs_it_no_frame(tmp_path, store, monkeypatch):
    spec = dataset(tmp_path, "images", {"images/a.avi": video(tmp_path / "v.avi", [0, 100, 200])})
    files = {name: store.put(file.read_bytes()) for name, file in local_files(spec).items()}
    away_once(store, monkeypatch)
    with pytest.raises(Outage), materialized(spec, files, store) as placed:
        import_dataset(placed, store)
    assert len(import_dataset(spec, store).pictures) == 3


def test_a_camcorders_stream_is_counted_before_the_import(tmp_path):
    clip = video(tmp_path / "v.MTS", range(0, 250, 5))
    assert len(survey(dataset(tmp_path, "images", {"images/a.MTS": clip})).truth.items) == 50


def test_a_video_that_is_shorter_than_it_says_gives_the_frames_that_it_has(tmp_path, store):
    clip = video(tmp_path / "v.avi", range(0, 200, 5))
    imported = import_dataset(dataset(tmp_path, "images", {"images/a.avi": clip[: len(clip) * 3 // 4]}), store)
    assert 0 < len(imported.pictures) == len(imported.truth.items) < 40
    assert "states 40 frames" in imported.warnings[0]


def test_a_playlist_is_not_followed_to_other_files(tmp_path):
    files = {"images/a.avi": video(tmp_path / "v.avi", [0]), "images/b.mp4": "ffconcat version 1.0\nfile a.avi\n"}
    assert refusal(survey, dataset(tmp_path, "images", files)) == f"images/b.mp4: {videos.UNREADABLE}"


def test_video_without_opencv_says_what_to_install(tmp_path, monkeypatch):
    spec = dataset(tmp_path, "images", {"images/a.avi": video(tmp_path / "v.avi", [0])})
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert "pip install opencv-python-headless" in refusal(survey, spec)


@pytest.mark.parametrize(
    ("images", "references"),
    [(("1", "10"), ("1", "10")), (("1_rain", "10_rain"), ("1_clean", "10_clean")), (("1_0.8", "10_0.9"), ("1", "10"))],
)
def test_each_image_gets_its_own_reference(tmp_path, store, images, references):
    files = {f"images/{name}.png": None for name in images}
    files |= {f"reference/{name}.bmp": noise(int(name.split("_")[0])) for name in references}
    imported = import_dataset(dataset(tmp_path, "images", files), store)
    assert [picture.pixels for picture in imported.references] == [
        image_files.pixels_hash(noise(int(item.name.split("_")[0]))) for item in imported.truth.items
    ]


def test_a_missing_or_misfit_reference_is_refused(tmp_path):
    files = {"images/a.png": None, "images/b.png": None, "reference/a.png": noise(0, (32, 24))}
    said = refusal(survey, dataset(tmp_path, "images", files))
    assert "reference/a.png is 32x24" in said
    assert "images/b.png: It has no reference" in said


def test_statistics_count_each_collection(tmp_path):
    files = {f"images/{name}.png": None for name in ("UAV/a", "UAV/b", "Ground/c")}
    files |= {"truth/a.xml": voc(("car", 0, 0, 8, 8), ("bus", 0, 0, 40, 40)), "truth/b.xml": voc()}
    files |= {"truth/c.xml": voc(("car", 0, 0, 2, 2))}
    whole = describe(survey(dataset(tmp_path, "voc", files, folders=["collection"])).truth)
    uav = whole.collections["UAV"]
    assert (whole.items, whole.groups, whole.pixels, whole.classes) == (3, 3, 3 * 64 * 48, {"bus": 1, "car": 2})
    assert (uav.items, uav.classes) == (2, {"bus": 1, "car": 1})
    assert {bar.low: bar.count for bar in uav.box_sizes if bar.count} == {8: 1, 32: 1}
    assert {bar.low: bar.count for bar in uav.boxes_per_image if bar.count} == {0: 1, 2: 1}
    assert json.loads(json.dumps(asdict(whole))) == asdict(whole)


def test_the_real_challenges_load_as_they_are(shared):
    counts = {}
    for file in (shared / f"challenges/{name}.toml" for name in ("faces", "haze", "recognition")):
        for name, table in tomllib.loads(file.read_text())["datasets"].items():
            found = survey(DatasetSpec(**table).with_paths(lambda _, path: shared / "challenges" / path))
            statistics = describe(found.truth)
            counts[name] = (statistics.items, sum(statistics.classes.values()), found.warnings)
    assert counts == {
        "faces": (200, 4331, []),
        "street": (143, 245, []),
        "clear": (128, 898, []),
        "crops": (20, 20, []),
        "photos": (192, 192, []),
    }


def test_the_real_raindrop_pairs_are_paired(shared):
    pairs = shared / "data/raindrop_pairs"
    found = survey(DatasetSpec(format="images", images=pairs / "rain_image", reference=pairs / "clean_image"))
    assert [reference.name for reference in found.references] == [f"{number}_clean" for number in range(4)]
