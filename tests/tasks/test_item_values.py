import tracemalloc

import numpy as np
import pytest

from sequester.plugins.tasks import Judged
from sequester.stats.cells import measure
from sequester.tasks.classification import display as classification
from sequester.tasks.classification.metrics import of_each_crop
from sequester.tasks.detection import display as detection
from sequester.values import ClassScores, Detections, Item, Objects, Truth, TruthBoxes


@pytest.fixture
def judged(store):
    return lambda evidence, truth: Judged(store.path(store.save(evidence)), truth, {})


def with_peak(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("at_once", [1, 2, 1024])
def test_a_frames_own_ap_is_that_of_a_set_of_only_that_frame(at_once, monkeypatch, judged):
    monkeypatch.setattr(detection, "ITEMS_AT_ONCE", at_once)

    def boxes(*rows):
        item, x, last = np.array(rows).T
        return ["cat"], item.astype(int), np.zeros(len(x), int), np.stack([x, x, x + 9, x + 9], 1), last

    *truth, difficult = boxes((0, 0, 0), (0, 20, 0), (0, 40, 1), (1, 0, 0), (3, 0, 0))
    truth = Truth([Item(n, 99, 99, n, collection=n) for n in "abcd"], TruthBoxes(*truth, difficult > 0))
    found = Detections(
        *boxes((0, 20, 0.6), (0, 0, 0.8), (0, 40, 0.75), (0, 60, 0.7), (1, 0, 0.65), (1, 60, 0.9), (2, 0, 1))
    )
    alone = [cell.value for cell in measure(found, truth, ["map@0.5"])]
    assert alone == [pytest.approx((1 + 2 / 3) / 2), 0.5, None, 0]
    own = judged(found, truth)
    np.testing.assert_allclose(detection.item_values(own, "map@0.5"), np.array(alone, float))
    assert [outline.score for outline in detection.draw_evidence(own, 1).outlines] == [0.9, 0.65]


def test_a_detectors_boxes_are_measured_without_being_loaded(monkeypatch, judged):
    monkeypatch.setattr(detection, "ITEMS_AT_ONCE", 10)
    item = np.arange(300).repeat(1000)
    xyxy, label = np.tile([0.0, 0, 9, 9], (len(item), 1)), np.zeros_like(item)
    boxes = TruthBoxes(["cat"], item[::1000], label[::1000], xyxy[::1000], np.zeros(300, bool))
    truth = Truth([Item(str(n), 9, 9, str(n)) for n in range(300)], boxes)
    own = judged(Detections(["cat"], item, label, xyxy, np.ones(len(item))), truth)
    found, peak = with_peak(lambda: detection.item_values(own, "map@0.5"))
    assert peak < xyxy.nbytes / 2
    assert found.tolist() == [1] * 300


@pytest.mark.parametrize("metric", ["lrap", "m1"])
def test_a_classifiers_evidence_is_measured_without_being_loaded(metric, judged):
    crops = np.arange(12_000)
    scores = np.random.default_rng(0).random((len(crops), 1000), np.float32)
    objects = Objects(["cat", "dog"], np.eye(2, 1000, dtype=bool), crops, crops % 2, crops)
    truth = Truth([Item(str(n), 9, 9, str(n)) for n in crops], objects=objects)
    own = judged(ClassScores(scores), truth)
    found, peak = with_peak(lambda: classification.item_values(own, metric))
    assert peak < scores.nbytes / 4
    np.testing.assert_array_equal(found, of_each_crop(scores, objects, metric))
