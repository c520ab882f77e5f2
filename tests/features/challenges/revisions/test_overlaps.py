"""A challenge that would give a secret dataset away is refused."""

import numpy as np
import pytest

from sequester.cli.dry_run import check
from sequester.errors import Problems
from tests.support.challenges import BOX, OTHER_BOX, Small
from tests.support.datasets import noise, refusal, voc, write

ONE_TRACK = {"restore": None}
ADVICE = (
    " Take those out of one of the two. If 'photos' is a public test set, set allow_overlap = true in"
    " [datasets.photos]."
)


@pytest.fixture
def local(tmp_path):
    """Four secret items, and no server. Its checks are those of `apply --dry-run`."""
    return Small(None, tmp_path, items=4)


def secret_image(at):
    return (noise(at) * 0.5).astype(np.uint8)


def with_train(small, files, release="everything", format=None, **changes):
    """Add the dataset `train`. Each top folder or file of `files` is named for its key."""
    write(small.folder / "train", files)
    paths = {top.split(".")[0]: f"train/{top}" for top in (name.split("/")[0] for name in files)}
    table = {"format": format or ("voc" if "truth" in paths else "images"), "release": release} | paths
    return small.edit(datasets={"train": table}, tracks=ONE_TRACK, **changes)


def problems(small):
    try:
        check(small.file, teams=1, as_json=True)
    except Problems as refused:
        return refused.problems
    return []


def leak(what, *items, of=4):
    names = ", ".join(f"original{at:02}" for at in items)
    return (
        f"Teams can download 'train', which holds the secret {what} of {len(items)} of the {of} items of "
        f"'photos': {names}."
    )


def test_apply_refuses_to_release_a_secret_image_until_the_overlap_is_allowed(small):
    server, team = small.server, small.apply(wait=False, tracks=ONE_TRACK).team()
    with_train(small, {"images/a.png": None, "images/b.png": secret_image(7)})
    for options in (["--dry-run"], ["--yes"]):
        done = server.run("apply", small.file, *options, token=server.admin.token)
        assert done.returncode == 1 and leak("images", 7, of=12) + ADVICE in done.stderr
    assert "releases no dataset" in refusal(team.download, small.slug, "train", small.folder / "train.zip")
    small.apply(wait=False, dataset={"allow_overlap": True})
    assert small.revision["warnings"] == [leak("images", 7, of=12)]
    team.download(small.slug, "train", small.folder / "train.zip")


@pytest.mark.parametrize("release", ["images", "everything"])
def test_secret_images_are_found_under_other_names_and_file_formats(local, release):
    files = {"images/new.png": None, "images/x.bmp": secret_image(1), "images/more/y.tif": secret_image(3)}
    assert problems(with_train(local, files, release)) == [leak("images", 1, 3) + ADVICE]


@pytest.mark.parametrize(
    ("files", "what"),
    [
        ({"images/a.bmp": noise(2)}, "references"),
        ({"images/a.png": None, "reference/a.bmp": noise(2)}, "references"),
        ({"images/a.png": None, "reference/a.bmp": secret_image(2)}, "images"),
    ],
    ids=["a reference as an image", "a reference as a reference", "an image as a reference"],
)
def test_images_and_references_are_compared_with_each_other(local, files, what):
    assert problems(with_train(local, files)) == [leak(what, 2) + ADVICE]


def test_the_labels_and_references_of_released_images_are_still_secret(local):
    files = {"images/a.png": secret_image(2), "truth/a.xml": voc(("cat", *OTHER_BOX)), "reference/a.png": noise(2)}
    with_train(local, files, dataset={"release": "images"})
    assert problems(local) == [leak("references", 2) + ADVICE, leak("labels", 2) + ADVICE]
    assert problems(with_train(local, files, "images")) == []


def test_a_secret_label_file_beside_another_image_is_refused(local):
    files = {"images/original01.png": None, "truth/original01.xml": voc(("cat", *BOX))}
    assert problems(with_train(local, files)) == [leak("labels", 1) + ADVICE]


def test_secret_labels_are_found_under_another_name_and_in_another_format(local):
    write(local.folder, {"labels/original03.xml": voc(("cat", *BOX), ("dog", *OTHER_BOX))})
    rows = "0 0.75 0.520833 0.375 0.625\n1 0.296875 0.395833 0.34375 0.458333"
    files = {"images/a.png": None, "truth/a.txt": rows, "class_names.txt": "dog\ncat"}
    assert problems(with_train(local, files, format="yolo")) == [leak("labels", 3) + ADVICE]


def test_only_the_secret_dataset_can_allow_an_overlap(local):
    with_train(local, {"images/a.png": secret_image(0)}).edit(datasets={"train": {"allow_overlap": True}})
    assert problems(local) == [leak("images", 0) + ADVICE]
    assert problems(local.edit(dataset={"allow_overlap": True})) == []


def test_unrelated_items_may_have_the_same_name_or_the_same_box(local):
    files = {"images/original00.png": None, "truth/original00.xml": voc(("cat", *OTHER_BOX))}
    files |= {"images/a.png": None, "truth/a.xml": voc(("cat", *BOX))}
    assert problems(with_train(local, files)) == []


@pytest.mark.parametrize("shade", [0, 255])
def test_a_blank_frame_in_both_datasets_is_no_leak(local, shade):
    blank = np.full((48, 64, 3), shade, np.uint8)
    write(local.folder, {"images/original00.png": blank, "clean/original00.png": blank})
    assert problems(with_train(local, {"images/a.png": blank, "truth/a.xml": voc(("cat", *OTHER_BOX))})) == []


def test_two_secret_datasets_may_overlap(local):
    assert problems(with_train(local, {"images/a.png": secret_image(0)}, "nothing")) == []


def with_dev_phase(small, **dev):
    """Add a live phase on `train`, which has one of the images of a phase with a private part."""
    files = {"images/a.bmp": secret_image(2), "images/b.png": None}
    files |= {f"truth/{name}.xml": voc(("cat", *OTHER_BOX)) for name in "ab"}
    phases = {"dev": {"dataset": "train", "results": "live"} | dev, "test": {"private_share": 0.5}}
    return with_train(small, files, "nothing").edit(tracks={"detect": {"phases": phases}})


def test_a_live_phase_may_not_share_an_image_with_a_private_part(small):
    gives = "detect/dev is live and shares 1 image with detect/test, so it gives that private part away."
    assert gives in refusal(with_dev_phase(small).apply, wait=False)
    assert small.apply(wait=False, dataset={"allow_overlap": True}).revision["warnings"] == [gives]


@pytest.mark.parametrize(
    "dev", [{"results": "sealed"}, {"dataset": "photos", "private_share": 0.5}], ids=["sealed", "the same parts"]
)
def test_a_phase_that_shows_no_private_score_may_share_its_images(local, dev):
    assert problems(with_dev_phase(local, **dev)) == []
