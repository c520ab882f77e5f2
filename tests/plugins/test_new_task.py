"""A package outside Sequester adds a whole task, through entry points alone."""

import csv
import os
import shutil
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from sequester.client.connection import ServerRefusal
from tests.support.challenges import values
from tests.support.datasets import write
from tests.support.images import shell_image
from tests.support.servers import Server

PLUGIN = Path(__file__).parent / "counting"
PHASE = "crowds/count/test"
NAMES = [f"street{at:02}" for at in range(24)]
PEOPLE = 40 + np.arange(24) * 3
WIDTHS = PEOPLE + np.arange(24) % 4  # the container answers with the width, so it is off by 0 to 3
UPLOAD_ERRORS = np.arange(24) + 1
BY_WIDTH = """for f in /input/*.png; do
    echo "$(basename $f .png),$(( $(od -An -tu1 -j19 -N1 $f) ))" >> /output/counts.csv
done"""


def lines(counts):
    return "".join(f"{name},{count}\n" for name, count in reversed(list(zip(NAMES, counts, strict=False))))


def install(folder):
    """Write what pip would install, and return the folder."""
    project = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]
    points = [
        f"[{group}]\n{name} = {value}\n"
        for group, own in project["entry-points"].items()
        for name, value in own.items()
    ]
    files = {
        "crowd_counting.py": (PLUGIN / "crowd_counting.py").read_text(),
        "crowd_counting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: crowd-counting\nVersion: 1.0\n",
        "crowd_counting-1.0.dist-info/entry_points.txt": "".join(points),
    }
    return write(folder, files)


class Crowds(SimpleNamespace):
    def team(self, name):
        return self.server.client(self.server.admin.create_team("crowds", name)["token"])

    def upload(self, team, text):
        upload = team.send_predictions("crowds", write(self.folder / "sent", {"counts.csv": text}) / "counts.csv")
        return team.wait(team.submit(PHASE, name="upload", external_data="none", predictions=upload)["id"])

    def run(self, team, script):
        image = team.send_image("crowds", shell_image(self.folder / "image.tar", script))
        return team.wait(team.submit(PHASE, name="by-width", external_data="none", image=image)["id"])

    def command(self, *arguments):
        return self.server.json(*arguments, token=self.server.admin.token)


@pytest.fixture(scope="module")
def crowds(tmp_path_factory, engine):
    """A server that has the plugin, and a board with one upload and one container."""
    folder = tmp_path_factory.mktemp("crowds")
    write(folder, {"counts.csv": lines(PEOPLE)})
    (folder / "images").mkdir()
    for seed, (name, width) in enumerate(zip(NAMES, WIDTHS, strict=True)):
        pixels = np.random.default_rng(seed).integers(0, 256, (40, width, 3), np.uint8)
        Image.fromarray(pixels).save(folder / f"images/{name}.png")
    with Server(folder / "home", engine) as server:
        paths = [str(install(folder / "site")), server.env.get("PYTHONPATH")]
        server.env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        server.serve()
        crowds = Crowds(server=server, folder=folder)
        crowds.command("apply", shutil.copy(PLUGIN / "challenge.toml", folder), "--yes")
        crowds.uploader = crowds.team("Uploaders")
        crowds.uploaded = crowds.upload(crowds.uploader, lines(PEOPLE + UPLOAD_ERRORS))
        crowds.container = crowds.run(crowds.team("Builders"), BY_WIDTH)
        yield crowds


def test_an_upload_and_a_container_get_their_values(crowds):
    assert values(crowds.uploaded) == {"count-error": 12.5}
    assert values(crowds.container) == {"count-error": 1.5}


def test_the_lowest_error_ranks_first_and_has_the_interval_of_a_mean(crowds):
    rows = crowds.server.admin.leaderboard(PHASE)["rows"]
    assert [(row["rank"], row["team"]) for row in rows] == [(1, "Builders"), (2, "Uploaders")]
    for row, errors in zip(rows, (WIDTHS - PEOPLE, UPLOAD_ERRORS), strict=True):
        expected = stats.t.interval(0.95, len(errors) - 1, errors.mean(), stats.sem(errors))
        assert row["cells"][0]["interval"] == pytest.approx(expected, abs=stats.sem(errors) / 2)


def test_verify_uses_the_plain_reference_and_can_run_the_container_again(crowds):
    found = crowds.command("verify", crowds.uploaded["id"])
    assert found["agrees"]
    assert [(cell["recomputed"], cell["method"]) for cell in found["cells"]] == [(12.5, "a loop over the images")]
    found = crowds.command("verify", crowds.container["id"], "--rerun")
    assert found["agrees"] and found["rerun"]["identical"]


def test_the_viewer_shows_the_worst_image_first(crowds):
    path = f"/submissions/{crowds.uploaded['id']}/frames"
    worst, *_, best = crowds.uploader.get(path, order="hurt")["items"]
    assert [(each["name"], each["value"]) for each in (worst, best)] == [("street23", 24), ("street00", 1)]
    assert crowds.uploader.get(f"{path}/{worst['number']}")["pictures"] == ["input"]
    assert crowds.uploader.request("GET", f"{path}/{worst['number']}/input").content.startswith(b"\x89PNG")


def test_the_pages_show_the_task(crowds, browse):
    page = browse(crowds.server, crowds.uploader.token)
    for path, texts in {
        "/c/crowds": ["The number of people in each image", "count-error"],
        "/c/crowds/count/test": ["Builders", "1.5", "12.5"],
        f"/team/{PHASE}": ["upload", "12.5"],
        f"/submissions/{crowds.uploaded['id']}": ["count-error", "12.5"],
        f"/submissions/{crowds.uploaded['id']}/viewer": ["street00", "count-error"],
    }.items():
        assert page.goto(path).ok, crowds.server.log[-3000:]
        assert [text for text in texts if text not in page.inner_text("main")] == [], path


def test_wrong_outputs_fail_with_the_plugins_own_words(crowds):
    team = crowds.team("Careless")
    with pytest.raises(ServerRefusal, match="Line 1 must be a new name and a whole number"):
        crowds.upload(team, "street00,many")
    with pytest.raises(ServerRefusal, match="no line for street02"):
        crowds.upload(team, lines([1, 2]))
    failed = crowds.run(team, "true")
    assert failed["failure"] == "missing-output" and "Write /output/counts.csv" in failed["advice"]


def test_the_report_has_the_board_and_an_example(crowds):
    crowds.server.admin.reveal(PHASE)
    crowds.command("report", "crowds", crowds.folder / "report", "--images", "count/test/street03")
    folder = crowds.folder / "report/count/test"
    board = csv.DictReader((folder / "tables/board.csv").read_text("utf-8-sig").splitlines())
    assert [(row["Team"], row["count-error"]) for row in board] == [("Builders", "1.5"), ("Uploaders", "12.5")]
    assert list(folder.glob("figures/example-1.*"))
