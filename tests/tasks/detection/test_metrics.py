import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from sequester.errors import Refusal
from sequester.stats.bootstrap import Scope
from sequester.stats.cells import measure
from sequester.tasks.detection import metrics as detection
from sequester.tasks.detection import overlaps, reference
from sequester.values import Detections, Truth, TruthBoxes
from tests.support.random_boxes import CLASSES, items, random_boxes, taken

THRESHOLDS = [0.15, 0.5, 0.75, 1]


def one_image(boxes, found):
    zeros = np.zeros(len(boxes), int), np.zeros(len(found), int)
    truth = Truth(items(1), TruthBoxes(["face"], zeros[0], zeros[0], np.array(boxes, float), zeros[0] > 0))
    return Detections(["face"], zeros[1], zeros[1], np.array(found, float), np.ones(len(found))), truth


@pytest.mark.parametrize("seed", range(30))
def test_map_equals_a_naive_reference(seed, monkeypatch):
    monkeypatch.setattr(overlaps, "BATCH", 1 + seed * 5)
    monkeypatch.setattr(detection, "PART", 1 + seed * 20)
    truth, found = random_boxes(seed, images=3 + seed)
    cells = measure(found, truth, [f"map@{threshold}" for threshold in THRESHOLDS])
    for cell, threshold in zip(cells, THRESHOLDS, strict=True):
        expected = reference.voc_aps(found, truth.boxes, range(len(truth.items)), threshold)
        assert cell.per_class == pytest.approx(expected, abs=1e-12)
        assert cell.value == pytest.approx(np.mean(list(expected.values())), abs=1e-12)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("size", [(12, 40, 150), (3, 60, 1200)], ids=["sparse", "over 100 an image"])
def test_coco_ap_equals_pycocotools(seed, size):
    truth, found = random_boxes(seed, *size)
    found.xyxy[:5, 2:] = 1e6
    expected = reference.coco_ap(found, truth, range(len(truth.items)))
    assert measure(found, truth, ["coco-ap"])[0].value == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("metric", ["map@0.5", "coco-ap"])
def test_a_weight_counts_as_that_many_copies_of_an_item(seed, metric, monkeypatch):
    monkeypatch.setattr(detection, "BUDGET", 50_000)
    rng = np.random.default_rng(seed)
    truth, found = random_boxes(seed, images=80, boxes=500, detections=1200)
    found = replace(found, score=rng.random(1200))
    weights = rng.integers(4, size=(80, 40)).astype(np.uint8)
    weighted = detection.scorer(found, truth, [metric])(Scope("all", np.arange(80), weights))[metric]

    def sizes(boxes):
        return np.bincount(boxes.label[~boxes.difficult])

    for column in (0, 17, 39):

        def copied(rows, source=np.arange(80).repeat(weights[:, column])):  # noqa: B008
            copy, row = np.nonzero(source[:, None] == rows.item)
            return taken(rows, row, item=copy)

        boxes = copied(truth.boxes)
        [cell] = measure(copied(found), Truth(items(int(weights[:, column].sum())), boxes), [metric], resamples=0)
        expected = np.average(list(cell.per_class.values()), weights=sizes(boxes) / sizes(truth.boxes))
        assert weighted.resamples[column] == pytest.approx(expected, abs=1e-6)


def test_a_collection_scores_as_it_would_alone_and_the_pool_as_the_whole():
    truth, found = random_boxes(2, images=30, boxes=120, detections=400, collections=("uav", "glider"))
    metrics = ["coco-ap", "map@0.5"]
    values = [cell.value for cell in measure(found, truth, metrics, pooled=True)]
    expected = []
    for parities in ([1], [0], [0, 1]):
        boxes, kept = (taken(rows, np.isin(rows.item % 2, parities)) for rows in (truth.boxes, found))
        expected += [cell.value for cell in measure(kept, Truth(items(30), boxes), metrics)]
    assert values == expected


def test_both_edge_pixels_count_and_the_threshold_itself_is_a_hit():
    found, truth = one_image([[5, 5, 5, 6]], [[5, 5, 5, 5]])
    assert [cell.value for cell in measure(found, truth, ["map@0.5", "map@0.51"])] == [1, 0]


def test_boxes_far_outside_the_frame_are_scored_like_any_other():
    found, truth = one_image([[1e9, 0, 1e9 + 9, 9]], [[-1e308, -1e308, 1e308, 1e308], [1e9, 0, 1e9 + 9, 9]])
    assert measure(found, truth, ["map@0.5"])[0].value == 0.5


def test_no_detections_score_zero():
    truth, found = random_boxes(0)
    assert [cell.value for cell in measure(taken(found, slice(0)), truth, ["map@0.5", "coco-ap"])] == [0, 0]


@pytest.mark.parametrize("kept", [slice(0), slice(None)], ids=["no boxes", "all difficult"])
def test_without_truth_there_is_no_value(kept):
    truth, found = random_boxes(0)
    boxes = taken(replace(truth.boxes, difficult=np.ones(40, bool)), kept)
    cells = measure(found, replace(truth, boxes=boxes), ["map@0.5", "coco-ap"])
    assert [(cell.value, cell.resamples) for cell in cells] == [(None, None)] * 2


def test_classes_are_matched_by_name_and_others_dropped():
    truth, found = random_boxes(0)
    theirs = replace(found, classes=["kite", "person", "bus", "car"], label=3 - found.label)
    assert measure(theirs, truth, ["map@0.5"])[0].per_class == measure(found, truth, ["map@0.5"])[0].per_class


@pytest.mark.parametrize("array", ["xyxy", "score"])
def test_a_nan_is_refused_and_never_a_hit(array):
    truth, found = random_boxes(0)
    getattr(found, array)[3] = np.nan
    with pytest.raises(Refusal, match="not finite"):
        measure(found, truth, ["coco-ap"])


@pytest.mark.parametrize(("boxes", "tolerance"), [(60, 1e-12), (3000, 0.01)])
def test_a_curve_is_short_and_encloses_its_class_ap(boxes, tolerance):
    truth, found = random_boxes(0, images=boxes // 3, boxes=boxes, detections=boxes * 4)
    [cell] = measure(found, truth, ["map@0.5"], resamples=0)
    assert list(cell.curves) == CLASSES[:3]
    for name, curve in cell.curves.items():
        assert len(curve.recall) <= 100
        assert np.diff(curve.recall, prepend=0) @ curve.precision == pytest.approx(cell.per_class[name], abs=tolerance)


def test_memory_does_not_grow_with_the_pairs_in_a_crowded_image():
    found, truth = one_image([[0, 0, 9, 9]] * 500, [[0, 0, 9, 9]] * 10_000)
    tracemalloc.start()
    measure(found, truth, ["map@0.5", "coco-ap"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # one float for each pair would be 40 MB


def test_padillas_published_values(shared):
    folder = shared / "data/vectors_padilla"

    def read(kind):
        files = enumerate(sorted((folder / kind).glob("*.txt")))
        table = np.array(
            [[at, *line.split()[1:]] for at, path in files for line in path.read_text().strip().splitlines()], float
        )
        table[:, -2:] += table[:, -4:-2]
        return table, (["person"], table[:, 0].astype(int), np.zeros(len(table), int), table[:, -4:])

    (labels, boxes), (results, found) = read("groundtruths"), read("detections")
    truth = Truth(items(7), TruthBoxes(*boxes, np.zeros(len(labels), bool)))
    cells = measure(Detections(*found, results[:, 1]), truth, ["map@0.3", "map@0.1"])
    assert [round(cell.value, 6) for cell in cells] == [0.245687, 0.337198]
