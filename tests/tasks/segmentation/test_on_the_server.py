"""Segmentation from the challenge file to the report."""

import hashlib
import io
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from sequester.errors import Refusal
from tests.features.reports.test_report import built
from tests.features.submissions.verification.test_verify import verified
from tests.support.browser import check_page
from tests.support.challenges import COPY, Small, values
from tests.support.datasets import write
from tests.support.images import shell_image
from tests.support.masks import CLASSES, NAMES, mask, png
from tests.support.segmenters import brightest_channel

PUBLISHED = {"miou": 0.462726, "pixel-accuracy": 0.806415}


def looking_up(path, masks):
    """A container that knows the mask of each input file, and gives the sample's photos a mask that it also holds."""
    script = "for f in /input/*.png; do cp /masks/$(sha256sum $f | cut -c1-64) /output/$(basename $f); done"
    return shell_image(path, script, {f"/masks/{hashlib.sha256(image).hexdigest()}": own for image, own in masks})


def pixels(content):
    return Image.open(io.BytesIO(content)).convert("RGB")


def test_camvid_gives_the_published_values_from_a_zip_a_container_and_score(server, shared, tmp_path):
    data, phase = shared / "data/camvid40", "streets/segment/development"
    server.json("apply", shared / "challenges/segmentation.toml", token=server.admin.token)
    team = server.client(server.admin.create_team("streets", "Owls")["token"])
    by_pixels = {
        pixels(file.read_bytes()).tobytes(): data / "predictions" / file.name for file in (data / "images").iterdir()
    }
    team.download("streets", "camvid", tmp_path / "camvid.zip")
    with zipfile.ZipFile(tmp_path / "camvid.zip") as released, zipfile.ZipFile(tmp_path / "masks.zip", "w") as sent:
        known = [
            (image := released.read(name), by_pixels[pixels(image).tobytes()].read_bytes())
            for name in released.namelist()
        ]
        for name, (_, own) in zip(released.namelist(), known, strict=True):
            sent.writestr(name.replace("images/", "results/"), own)
    with zipfile.ZipFile(
        io.BytesIO(team.request("GET", "/challenges/streets/tracks/segment/phases/development/sample").content)
    ) as sample:
        known += [
            (image := sample.read(name), png(np.zeros(pixels(image).size[::-1], np.uint8)))
            for name in sample.namelist()
        ]

    for name, what in (("zip", tmp_path / "masks.zip"), ("container", looking_up(tmp_path / "image.tar", known))):
        entry = server.json(
            "submit", phase, what, "--name", name, "--external-data", "none", "--wait", token=team.token
        )
        assert values(entry) == {metric: round(value, 4) for metric, value in PUBLISHED.items()}
        findings = verified(server, entry["id"], rerun=name == "container")
        assert findings["agrees"] and {cell["method"] for cell in findings["cells"]} == {"scikit-learn"}
        assert {cell["metric"]: cell["stored"] for cell in findings["cells"]} == pytest.approx(PUBLISHED, abs=1e-6)
    low, high = team.leaderboard(phase)["rows"][0]["cells"][0]["interval"]
    assert low < PUBLISHED["miou"] < high

    files = ("--truth", data / "masks", "--predictions", data / "predictions", "--class-names", data / "classes.txt")
    scored = server.json(
        "score", "--format", "masks", *files, "--ignore", 11, "--metric=miou", "--metric=pixel-accuracy"
    )
    assert values(scored) == pytest.approx(PUBLISHED, abs=1e-6)


class Streets(Small):
    """Each pixel's brightest channel is its class, except in the top rows of the images."""

    def __init__(self, server, folder, **track):
        super().__init__(server, folder)
        self.masks, self.phase = [mask(at) for at in range(len(self.names))], f"{self.slug}/segment/test"
        for name, own in zip(self.names, self.masks, strict=True):
            shown = np.where(np.arange(48)[:, None] < 12, (own + 1) % 3, own)
            write(folder, {f"images/{name}.png": np.eye(3, dtype=np.uint8)[shown] * 150 + 40, f"masks/{name}.png": own})
        (folder / "classes.txt").write_text(NAMES)
        table = {"format": "masks", "images": "images", "truth": "masks", "class_names": "classes.txt"}
        judge = {key: str(value) if key != "pixel_max" else value for key, value in brightest_channel(folder).items()}
        own = {"protocol": "segmentation", "analysis_metrics": ["pixel-accuracy"], "memory": "256MB"}
        self.tables |= {
            "datasets": {"photos": table | {"release": "everything"}},
            "judges": {"net": judge},
            "tracks": {"segment": own | track | {"phases": {"test": {"dataset": "photos"}}}},
        }

    def upload_masks(self, team, masks):
        folder = write(self.folder / "sent", {f"{name}.png": own for name, own in zip(self.names, masks, strict=False)})
        upload = team.send_predictions(self.slug, folder)
        shutil.rmtree(folder)
        return team.wait(team.submit(self.phase, name="masks", external_data="none", predictions=upload)["id"])


def test_a_frozen_model_judges_enhancers_at_any_scale(either, tmp_path):
    streets = Streets(either, tmp_path, outputs="images", judges=["net"], baselines=["bicubic"]).apply()
    (tmp_path / "classes.txt").write_text(NAMES + "\nbus")
    assert streets.apply().revision["warnings"] == [], "the model lacks no class that occurs"
    entry = streets.enter(streets.team(), streets.phase, COPY)
    rows = {row["name"]: values(row) for row in either.admin.leaderboard(streets.phase)["rows"]}
    assert rows["entry"] == rows["identity"] and rows["entry"]["pixel-accuracy"] == 0.75
    assert rows["bicubic"]["pixel-accuracy"] == pytest.approx(0.75, abs=0.01)
    assert verified(either, entry["id"])["agrees"]

    write(
        tmp_path, {f"masks/{name}.png": (own + 1) % 3 for name, own in zip(streets.names, streets.masks, strict=True)}
    )
    streets.apply()
    assert values(either.admin.submission(entry["id"]))["pixel-accuracy"] == 0.25, "no cached count may be reused"


def test_masks_reach_the_board_the_viewer_and_the_report(server, tmp_path, browse):
    streets = Streets(server, tmp_path, baseline_judges=["net"]).apply()
    team, wrong_left = (
        streets.team(),
        [np.where(np.arange(64) < 8, (own + 1) % 3, own).astype(np.uint8) for own in streets.masks],
    )
    left = team.quota(streets.phase)
    for masks, message in (
        (wrong_left[1:], "1 of 12 images have no mask"),
        ([own + 1 for own in wrong_left], "number 3"),
    ):
        with pytest.raises(Refusal, match=message):
            streets.upload_masks(team, masks)
    assert team.quota(streets.phase) == left
    entry = streets.upload_masks(team, wrong_left)
    own, baseline = team.leaderboard(streets.phase)["rows"]
    assert (baseline["name"], own["cells"][1]["value"], own["cells"][1]["gain"]) == ("identity+net", 0.875, 0.125)

    frames = f"/submissions/{entry['id']}/frames"
    assert [each["label"] for each in team.get(f"{frames}/0")["legend"]] == CLASSES
    errors = np.asarray(Image.open(io.BytesIO(team.request("GET", f"{frames}/0/errors").content)))[..., 3] > 0
    assert np.array_equal(errors, wrong_left[0] != streets.masks[0])
    page = browse(server, team.token)
    page.goto(f"/submissions/{entry['id']}/viewer")
    expect(page.locator("#legend li")).to_have_text(CLASSES)
    expect(page.get_by_alt_text("The result")).to_be_visible()
    page.get_by_label("Errors").check()
    expect(page.get_by_alt_text("The errors")).to_be_visible()
    check_page(page)

    files = built(streets, images=["segment/test"])[1]
    assert files["segment/test/tables/classes-1.csv"].decode("utf-8-sig").startswith('"Entry","car","road","sky"')
    assert "segment/test/figures/example-1.pdf" in files
    tried = server.json("try", streets.file, "segment/test", "baseline:identity")
    assert values(tried) == values(baseline)


def test_a_team_is_shown_no_truth_where_only_the_images_are_released(server, tmp_path):
    streets = Streets(server, tmp_path).apply(dataset={"release": "images"}, tracks={"segment": {"sample": "photos"}})
    team = streets.team()
    blank = {"/blank.png": png(np.zeros((48, 64), np.uint8))}
    image = shell_image(
        tmp_path / "blank.tar", "for f in /input/*; do cp /blank.png /output/$(basename $f); done", blank
    )
    sent = team.submit(streets.phase, name="a", external_data="none", image=team.send_image(streets.slug, image))
    frame = team.get(f"/submissions/{team.wait(sent['id'])['id']}/frames/0")
    assert (frame["pictures"], [each["label"] for each in frame["legend"]]) == (["input", "result"], ["sky"])
    for kind in ("truth", "errors"):
        with pytest.raises(Refusal, match="has no"):
            team.request("GET", f"/submissions/{sent['id']}/frames/0/{kind}")
    assert streets.enter(team, streets.phase, COPY)["failure"] == "bad-output"
    assert streets.enter(team, streets.phase, "true")["failure"] == "missing-output"


def test_the_kit_writes_masks_that_can_be_scored(server, tmp_path):
    streets = Streets(server, tmp_path).edit()
    assert server.run("new", "segmenter", tmp_path / "kit").returncode == 0
    folders = ["--input", tmp_path / "images", "--output", tmp_path / "found"]
    subprocess.run([sys.executable, tmp_path / "kit/segment.py", *folders], check=True)
    tried = server.json("try", streets.file, "segment/test", tmp_path / "found")
    assert values(tried)["pixel-accuracy"] == round(float(np.mean(np.array(streets.masks) == 0)), 4)
