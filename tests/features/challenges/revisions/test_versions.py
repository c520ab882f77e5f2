"""A later Sequester, whose judges or metrics have been corrected, takes over an installation."""

from importlib.metadata import version

import pytest

from tests.support.challenges import COPY, Small
from tests.support.judging import darknet_table
from tests.support.servers import Server, eventually

# It stands for a release with corrected judges, in which PSNR is also 10 dB higher.
CORRECTED = """
from sequester.plugins.metrics import metric_named
from sequester.spec import versions

versions.METHODS["judges"] += 1
psnr = vars(metric_named("psnr"))
psnr.update(version=psnr["version"] + 1, compare=lambda *pair, before=psnr["compare"]: before(*pair) + 10)
"""


@pytest.fixture
def judged(tmp_path, engine):
    """A scored entry under today's methods, and no worker."""
    with Server(tmp_path / "home", engine) as server:
        server.serve("--no-workers")
        worker, small = server.worker(), Small(server, tmp_path, items=4)
        judge = {key: str(value) for key, value in darknet_table(tmp_path).items()}
        track = {"analysis_judges": ["net"], "analysis_metrics": ["map@0.15"]}
        small.apply(judges={"net": judge}, tracks={"restore": track, "detect": None})
        small.sender = small.team()
        small.entry = small.enter(small.sender, small.restore, COPY)
        stop(server, worker)
        yield small


def stop(server, worker):
    eventually(lambda: not server.sql("SELECT id FROM jobs"))
    worker.terminate()
    worker.wait(60)


def psnr(small):
    rows = small.server.admin.leaderboard(small.restore)["rows"]
    return {row["name"]: cell["value"] for row in rows for cell in row["cells"] if cell["metric"] == "psnr"}


def test_a_raised_version_reaches_every_row_and_an_earlier_worker_adds_nothing(judged):
    server, before = judged.server, psnr(judged)
    counts = "SELECT (SELECT count(*) FROM evidence), (SELECT count(DISTINCT judge) FROM evidence_cache), count(*)"
    counts += " FROM runs"
    assert server.sql(counts) == [(2, 1, 3)]
    made = judged.entry["provenance"]
    assert made["libraries"]["numpy"] == made["judges"][0]["libraries"]["numpy"] == version("numpy")

    (judged.folder / "sitecustomize.py").write_text(CORRECTED)
    later = server.worker(PYTHONPATH=str(judged.folder))
    eventually(lambda: psnr(judged) != before)
    assert psnr(judged) == pytest.approx({name: value + 10 for name, value in before.items()})
    assert server.sql(counts) == [(4, 2, 3)]
    [event] = server.admin.pages(f"/challenges/{judged.slug}/events", about="phase.rescored")
    assert event["details"]["methods"] == ["judges", "metric psnr"]
    assert (
        server.admin.submission(judged.entry["id"])["provenance"]["versions"]["judges"]
        == made["versions"]["judges"] + 1
    )
    stop(server, later)

    server.worker()
    sent = judged.send(judged.sender, judged.restore, COPY, "second")
    eventually(lambda: "This worker has an earlier version of: judges, metric psnr" in server.log)
    assert server.admin.submission(sent["id"])["status"] != "scored" and "second" not in psnr(judged)
