"""From submit to score on the embedded server, from a warm client, against a bare `docker run` of the same image."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, medians
from sequester_worker.sandbox.engine import private_engine
from tests.support.challenges import Small, detector, values
from tests.support.images import shell_image
from tests.support.servers import Server

IMAGES = 10
ROUNDS = 21


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with private_engine(folder / "engine") as engine, Server(folder / "home", engine) as server:
            server.serve()
            yield from _race(Small(server, folder, IMAGES), engine)


def _race(small: Small, engine: str) -> Iterator[Row]:
    small.apply(dataset={"release": "everything"}, phase={"submissions_per_day": 1000}, tracks={"restore": None})
    team, folder = small.team(), small.folder
    archive = shell_image(folder / "detector.tar", detector(), tag="bare:latest")
    image = team.send_image(small.slug, archive)
    docker = ["docker", "--host", engine]
    subprocess.run([*docker, "load", "--input", archive], check=True, capture_output=True)
    (folder / "out").mkdir()
    mounts = ["-v", f"{folder}/images:/input:ro", "-v", f"{folder}/out:/output"]
    files = iter([small.predictions((8, 8, 30, 30 + step / 100)) for step in range(ROUNDS)])

    def scored(**what: str) -> None:
        done = team.wait(team.submit(small.detect, name="a", external_data="none", **what)["id"])
        if values(done)["map@0.5"] != 1:
            raise RuntimeError(f"a wrong score: {done}")

    scored(image=image)  # past its sample
    container, predictions, bare = medians(
        ROUNDS,
        lambda: scored(image=image),
        lambda: scored(predictions=team.send_predictions(small.slug, next(files))),
        lambda: subprocess.run([*docker, "run", "--rm", "--network", "none", *mounts, "bare"], check=True),
    )
    yield Row(f"Submit to score: a trivial detector, {IMAGES} images", "bare `docker run`", container, bare, 1 / 1.6)
    yield Row("Submit to score: a small prediction file, with its upload", "bare `docker run`", predictions, bare, 2)
