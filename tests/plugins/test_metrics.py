import numpy as np
import pytest

from sequester.errors import Refusal
from sequester.plugins.metrics import metric_named
from sequester.spec import versions
from sequester.spec.tracks import TrackSpec
from sequester.stats.cells import Measured, measure
from sequester.stats.standings import Entry, rank
from sequester.tasks.restoration.evidence import compare
from sequester.values import ItemValues, Truth
from tests.support.random_boxes import items, random_boxes

MODULE = """
import numpy as np

class Boxes:
    task = "detection"

    def measure(evidence, truth, weights):
        return weights @ np.bincount(evidence.item, minlength=len(truth.items)) / weights.sum(axis=1)

class Error:
    task = "reference"
    lower_is_better = True

    def compare(output, reference):
        return np.abs(output.astype(int) - reference).mean()

class Single:
    task = "detection"

    def measure(evidence, truth, weights):
        return 0.5

class Idle:
    task = "reference"

class Corrected(Error):
    version = 2

class Dated(Error):
    version = "2.0"
"""
ENTRY_POINTS = """
[sequester.metrics]
boxes-per-image = lab_metrics:Boxes
mae = lab_metrics:Error
lrap = lab_metrics:Error
single = lab_metrics:Single
idle = lab_metrics:Idle
corrected = lab_metrics:Corrected
dated = lab_metrics:Dated
aimless = lab_metrics
absent = lab_metrics:Absent
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "lab_metrics.py").write_text(MODULE)
    info = tmp_path / "lab_metrics-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab-metrics\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    metric_named.cache_clear()


def test_an_installed_metric_gets_collections_and_the_same_resamples_as_ours():
    truth, detections = random_boxes(0, images=40, collections=("a", "b"))
    theirs = measure(detections, truth, ["map@0.5", "boxes-per-image"], pooled=True)[1::2]
    counts = np.bincount(detections.item, minlength=40).astype(float)
    ours = measure(ItemValues({"psnr": counts}), truth, ["psnr"], pooled=True)
    assert [cell.value for cell in theirs] == pytest.approx([counts[::2].mean(), counts[1::2].mean(), counts.mean()])
    for one, other in zip(theirs, ours, strict=True):
        assert one.resamples == pytest.approx(other.resamples)


def test_an_installed_reference_metric_is_averaged_over_items():
    clean = np.zeros((2, 2, 3), np.uint8)
    values = np.array([compare(clean + level, clean, "mae") for level in (1, 4)])
    assert measure(ItemValues({"mae": values}), Truth(items(2)), ["mae"])[0].value == 2.5


@pytest.mark.parametrize("rule", ["ordered", "points"])
def test_where_lower_is_better_the_lowest_wins_and_gains(rule):
    errors = [(None, "identity", 5.0), ("a", "worse", 7.0), ("b", "better", 2.0)]
    entries = [Entry(name, team, name, 0, [Measured("reference", "all", "mae", x, 1)]) for team, name, x in errors]
    board = rank(entries, TrackSpec(protocol="restoration", metrics=["mae"], rule=rule))
    assert [(row.key, row.cells[0].gain) for row in board] == [("better", 3), ("worse", -2), ("identity", None)]


def test_an_installed_metric_may_state_its_version():
    found = versions.of_track(TrackSpec(protocol="restoration", metrics=["mae", "corrected"]))
    assert (found["metric mae"], found["metric corrected"]) == (1, 2)


def test_a_built_in_metric_cannot_be_replaced():
    assert metric_named("lrap").task == "classification"


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("absent", "cannot be loaded"),
        ("aimless", "must have a `task`"),
        ("idle", "must have a function `compare`"),
        ("dated", "Give it a whole number"),
        ("single", "one value for each row"),
        ("boxes_per_image", "Did you mean 'boxes-per-image'"),
    ],
)
def test_a_faulty_metric_is_refused_with_its_fault(metric, message):
    truth, detections = random_boxes(0)
    with pytest.raises(Refusal, match=message):
        measure(detections, truth, [metric])
