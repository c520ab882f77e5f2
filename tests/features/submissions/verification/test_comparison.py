import numpy as np
import pytest

from sequester.cli.verify import verdict
from sequester.features.submissions.verification.comparison import Recomputed, check, recompute
from sequester.stats.cells import measure
from sequester.tasks.classification.reference import item_worth
from sequester.tasks.restoration import reference
from sequester.tasks.restoration.evidence import compare
from sequester.values import ClassScores, Objects, Truth
from tests.support.datasets import noise
from tests.support.random_boxes import items, random_boxes, taken

KEY = (None, "all", "m1")


def classified(seed):
    rng = np.random.default_rng(seed)
    synsets = np.zeros((3, 1000), bool)
    synsets[0, 7] = synsets[1, 7:10] = synsets[2, 100:220] = True
    sequence = rng.integers(9, size=60)
    objects = Objects(["a", "b", "c"], synsets, np.arange(60) // 2, sequence % 3, sequence)
    scores = rng.integers(50, size=(60, 1000)) + synsets[objects.label] * rng.integers(60, size=(60, 1))
    return Truth(items(30, ("uav", "glider")), objects=objects), ClassScores(scores.astype(np.float32))


@pytest.mark.parametrize("seed", range(3))
def test_the_reference_agrees_with_the_scoring_in_every_collection(seed):
    boxes, found = random_boxes(seed, 30, 120, 400, collections=("uav", "glider"))
    detection = ["map@0.5", "coco-ap"]
    cases = (
        (boxes, found, detection),
        (boxes, taken(found, slice(0)), detection),
        (*classified(seed), ["lrap", "m1", "m2"]),
    )
    for truth, evidence, metrics in cases:
        cells = measure(evidence, truth, metrics, pooled=True, resamples=0)
        own = {(None, cell.collection, cell.metric): cell.value for cell in cells}
        plain = recompute({None: evidence}, truth, dict.fromkeys(own))
        assert {key: cell.value for key, cell in plain.items()} == pytest.approx(own, abs=1e-12)


def test_a_perfect_output_has_the_protocols_psnr():
    assert reference.psnr(noise(0), noise(0)) == pytest.approx(compare(noise(0), noise(0), "psnr"))


def test_an_items_worth_follows_the_metrics_weights():
    rows, label = np.arange(4), np.array([0, 0, 0, 1])
    truth = Truth(items(4), objects=Objects(["a", "b"], np.ones((2, 1000), bool), rows, label, label))
    evidence = ClassScores(np.zeros((4, 1000)))
    assert [item_worth(metric, evidence, truth, range(4)) for metric in ("m1", "lrap")] == [1 / 4, 1 / 2]


@pytest.mark.parametrize(
    ("stored", "fresh", "exact", "agrees"),
    [
        (0.5, 0.59, False, True),
        (0.5, 0.61, False, False),
        (0.5, 0.5001, True, False),
        (0.0, None, False, False),
        (None, None, True, True),
        (float("nan"), 0.5, False, False),
    ],
)
def test_only_evidence_that_may_move_gets_an_items_worth(stored, fresh, exact, agrees):
    cell = check(KEY, {KEY: stored}, {}, None, Recomputed(fresh, "", 0.1), exact=exact, decimals=4)
    assert (cell.fault is None) == agrees


def test_a_difference_within_the_tolerance_is_still_reported():
    same, moved = (
        check(KEY, {KEY: 0.5}, {}, None, Recomputed(fresh, "", 0.1), exact=False, decimals=4).model_dump()
        for fresh in (0.5 + 1e-12, 0.42)
    )
    assert verdict([same, same]) == "All 2 cells came out the same."
    assert verdict([same, moved]).startswith("1 of 2 cells differ, by up to 0.08,")
