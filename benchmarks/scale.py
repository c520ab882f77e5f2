"""Each feature at the real size and at ten times that, on the embedded server."""

import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from PIL import Image
from skimage import data

from benchmarks.harness import Row, seconds
from sequester_worker.sandbox.engine import private_engine
from tests.support.boards import crowd, path_of
from tests.support.challenges import BOX, COPY, OTHER_BOX, Small
from tests.support.datasets import noise, voc, write
from tests.support.servers import Server

ITEMS, TEAMS, SUBMISSIONS = 4000, 260, 5000
PHOTOS = 40  # of full size
Steps = Iterator[tuple[str, Callable[[], object]]]


def rows(share: float = 1) -> Iterator[Row]:
    real, tenfold = _measure(share), _measure(10 * share)
    for work, taken in tenfold.items():
        yield Row(f"Tenfold: {work}", "ten times its time at the real size", taken, 10 * real[work], 1)


def _measure(scale: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with private_engine(folder / "engine") as engine, Server(folder / "home", engine) as server:
            api = server.serve()
            many_items = _items(Small(server, folder / "items", round(ITEMS * scale)))
            many_teams = _teams(Small(server, folder / "teams"), round(TEAMS * scale), round(SUBMISSIONS * scale))
            photos = _photos(Small(server, folder / "photos", 0), round(PHOTOS * scale))
            taken = {work: seconds(step) for steps in (many_items, photos, many_teams) for work, step in steps}
            taken["`backup`"] = seconds(lambda: server.json("backup", folder / "backup"))
            copy = ("restore", folder / "backup", "--home", folder / "restored")
            taken["`restore`"] = seconds(lambda: server.run(*copy).check_returncode())
            children = [pid for task in Path(f"/proc/{api.pid}/task").iterdir() for pid in _children(task)]
            peaks = f"API {_peak(api.pid)} MB, workers {', '.join(str(_peak(pid)) for pid in children)} MB"
            print(f"Peak memory at {scale:g} times the real size: {peaks}", file=sys.stderr)
    return taken


def _items(small: Small) -> Steps:
    """Yield steps on tiny images, so that their number decides the time."""
    server, admin = small.server, small.server.admin
    file = small.edit(dataset={"release": "everything"}, track={"memory": "2GB"}).file
    yield "`apply --wait`: upload, import and baseline", lambda: server.json("apply", file, "--wait", token=admin.token)
    team, entered = small.team(), {}

    def submit(phase: str, what: Path) -> None:
        arguments = ("--name", "a", "--external-data", "none", "--wait")
        entered[phase] = server.json("submit", phase, what, *arguments, token=team.token)["id"]

    predictions, image = small.predictions(), small.image(COPY)
    yield "`submit` of a folder of predictions", lambda: submit(small.detect, predictions)
    results = _results(small)
    yield "`submit` of a results JSON with 100 boxes an image", lambda: submit(small.detect, results)
    yield "`submit` of an enhancer", lambda: submit(small.restore, image)
    yield "the viewer's first page", lambda: team.get(f"/submissions/{entered[small.detect]}/frames")
    yield "`download` of the dataset", lambda: team.download(small.slug, "photos", small.folder / "photos.zip")
    small.label(OTHER_BOX)
    yield "`apply` of corrected labels", lambda: server.json("apply", file, "--wait", token=admin.token)


def _photos(small: Small, count: int) -> Steps:
    """Yield steps on JPEG photos of 1080x720, so that their pixels decide the time."""
    server, token = small.server, small.server.admin.token
    scene, random = np.asarray(Image.fromarray(data.coffee()).resize((1080, 720))), np.random.default_rng(0)
    for at in range(count):
        clean = (scene + random.normal(0, 4, scene.shape)).clip(0, 255).astype(np.uint8)
        files = {f"clean/{at}.jpg": clean, f"images/{at}.jpg": clean // 2}
        write(small.folder, files | {f"labels/{at}.xml": voc(("cat", *BOX), size=(1080, 720))})

    def apply(**changes: Any) -> None:
        server.json("apply", small.edit(**changes).file, "--wait", token=token)

    yield "`apply --dry-run` of photos", lambda: server.run("apply", small.edit().file, "--dry-run").check_returncode()
    yield "`apply --wait` of photos, with PSNR and SSIM", lambda: apply(tracks={"detect": None})
    yield "a new baseline, `clahe`, on photos", lambda: apply(track={"baselines": ["clahe"]})
    number = server.admin.submissions(small.restore, baselines=True)[0]["id"]
    yield "a photo in the viewer", lambda: server.admin.request("GET", f"/submissions/{number}/frames/0/output")
    yield "`verify` of that baseline", lambda: server.json("verify", number, token=token)


def _results(small: Small) -> Path:
    random = np.random.default_rng(0)
    rows = [
        {"image_id": name, "category_id": 1, "bbox": [x, y, 22, 22], "score": round(score / 20, 5)}
        for name in small.names
        for x, y, score in (random.random((100, 3)) * 20).round(2).tolist()
    ]
    (file := small.folder / "results.json").write_bytes(msgspec.json.encode(rows))
    return file


def _teams(small: Small, teams: int, submissions: int) -> Steps:
    server, admin = small.server, small.server.admin
    team, found = _like_track_1_1(small).team(), small.folder / "found"

    def submit() -> dict[str, Any]:
        upload = team.send_predictions(small.slug, found)
        return team.wait(team.submit(small.detect, name="a", external_data="none", predictions=upload)["id"])

    sent = [(f"Team {number % teams}", f"net {number // teams % 3}", None) for number in range(submissions)]
    crowd(small, submit()["id"], sent)
    yield "the first board of a new worker", submit
    yield "submit to score on a full board", submit
    pages = {
        "the board's page": f"/c/{small.detect}",
        "the board as JSON": f"/api/v1{path_of(small.detect)}/leaderboard",
        "the board without outside data": f"/c/{small.detect}?outside_data=without",
        "the board by class": f"/c/{small.detect}?view=classes",
        "the board as CSV": f"/api/v1{path_of(small.detect)}/leaderboard.csv",
        "best score over time": f"/api/v1{path_of(small.detect)}/leaderboard/history",
        "the dashboard": f"/organize/{small.slug}",
        "the page of submissions": f"/organize/{small.slug}/submissions",
    }
    for work, path in pages.items():
        yield work, lambda path=path: admin.http.get(server.url + path).raise_for_status()
    yield "`leaderboard`", lambda: server.run("leaderboard", small.detect).check_returncode()
    yield "`report`", lambda: server.json("report", small.slug, small.folder / "report", token=admin.token)


def _like_track_1_1(small: Small) -> Small:
    """Apply a track with three collections, five thresholds, 46 classes and points. `found` holds predictions."""
    for at in range(138):
        name, label = f"{('uav', 'glider', 'ground')[at % 3]}/{at}", f"class{at % 46}"
        files = {f"frames/{name}.png": noise(at), f"boxes/{name}.xml": voc((label, *BOX))}
        write(small.folder, files | {f"found/{name}.txt": f"{label} 0.9 8 8 30 {30 + at % 29}"})
    dataset = {"images": "frames", "truth": "boxes", "reference": None, "folders": ["collection"]}
    track = {"metrics": [f"map@{at}" for at in (0.15, 0.25, 0.5, 0.75, 0.9)], "rule": "points"}
    return small.apply(dataset=dataset | {"release": "everything"}, track=track, tracks={"restore": None})


def _children(task: Path) -> list[int]:
    return [int(pid) for pid in (task / "children").read_text().split()]


def _peak(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 // 10**6
