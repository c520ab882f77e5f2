import numpy as np
import pytest

from sequester.datasets.reading import import_dataset, survey
from tests.support.datasets import dataset, noise, refusal

FRAMES = {f"images/{name}.png": None for name in ("UAV/v1/f10", "UAV/v1/f9", "Ground/v1/f1")}


def places(spec):
    return {item.name: (item.collection, item.group, item.sequence, item.frame) for item in survey(spec).truth.items}


def test_folders_give_collections_and_sequences_with_frames_in_natural_order(tmp_path):
    assert places(dataset(tmp_path, "images", FRAMES, folders=["collection", "sequence"])) == {
        "Ground/v1/f1": ("Ground", "Ground/v1", "Ground/v1", 0),
        "UAV/v1/f9": ("UAV", "UAV/v1", "UAV/v1", 0),
        "UAV/v1/f10": ("UAV", "UAV/v1", "UAV/v1", 1),
    }


def test_folders_with_no_stated_meaning_are_pointed_out(tmp_path):
    assert "several folders" in survey(dataset(tmp_path, "images", FRAMES)).warnings[0]


@pytest.mark.parametrize(
    "table",
    [
        "name,collection,group\nUAV,air,day 1\nf1.png,ground,\nf9,,day 2\n",
        '\ufeffOur set;;\r\n;;\r\nGroup;Image;Collection\r\n"day 1";uav;air\r\n;f1;ground\r\nday 2;UAV\\v1\\f9;Air',
    ],
)
def test_a_table_places_folders_and_single_images(tmp_path, table):
    assert places(dataset(tmp_path, "images", FRAMES | {"table.csv": table})) == {
        "Ground/v1/f1": ("ground", "Ground/v1/f1", None, 0),
        "UAV/v1/f9": ("air", "day 2", None, 0),
        "UAV/v1/f10": ("air", "day 1", None, 0),
    }


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("UAV,air\nGround,ground", "needs a header"),
        ("name,collection\nUAV,air", "no row for Ground/v1/f1"),
        ("name,collection\nUAV,air\nGround,", "Give these one of their own: Ground/v1/f1"),
        ("name,collection\nv1,air", "line 2: 'v1' could be any of Ground/v1, UAV/v1"),
        ("name,collection\nUAV,air\nUAV,sky", "line 3: 'UAV' has another row"),
        ("name,collection,sequence\nUAV,air,s\nGround,ground,s", "A sequence must be in one collection"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, table, said):
    assert said in refusal(survey, dataset(tmp_path, "images", FRAMES | {"table.csv": table}))


def test_an_image_above_the_stated_levels_is_refused(tmp_path):
    spec = dataset(tmp_path, "images", FRAMES | {"images/UAV/stray.png": None}, folders=["collection", "group"])
    assert "UAV/stray" in refusal(survey, spec)


@pytest.mark.parametrize("cell", ['"Night\nrain"', "Night\0", "\x1b[32mNight"])
def test_a_collections_name_is_one_line_of_plain_text(tmp_path, cell):
    spec = dataset(tmp_path, "images", {"images/a.png": None, "table.csv": f"name,collection\na,{cell}\n"})
    assert "a line break or a control character" in refusal(survey, spec)


def groups(spec, store):
    return {item.name: item.group for item in import_dataset(spec, store).truth.items}


def test_images_that_share_a_reference_are_one_group(tmp_path, store):
    hazy = {f"images/{scene}_{level}.png": None for scene in (1400, 1401) for level in (1, 2, 10)}
    found = groups(dataset(tmp_path, "images", hazy | {"reference/1400.png": None, "reference/1401.png": None}), store)
    assert found == {f"{scene}_{level}": f"{scene}_1" for scene in (1400, 1401) for level in (1, 2, 10)}


def test_copies_of_a_reference_join_whole_groups_and_a_black_frame_joins_none(tmp_path, store):
    black = np.zeros((48, 64, 3), np.uint8)
    clean = {"fog/a": (0, 1), "rain/b": (2, 3), "snow/c": (1, 2), "fog/d": (4, None), "rain/e": (5, None)}
    files = {}
    for clip, seeds in clean.items():
        for frame, seed in enumerate(seeds):
            files[f"images/{clip}/{frame}.png"] = None
            files[f"reference/{clip}/{frame}.png"] = black if seed is None else noise(seed)
    found = groups(dataset(tmp_path, "images", files, folders=["collection", "sequence"]), store)
    assert [found[f"{clip}/1"] for clip in clean] == ["fog/a", "fog/a", "fog/a", "fog/d", "rain/e"]
