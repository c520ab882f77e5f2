import numpy as np
import pytest
import torch
from torchvision.ops import batched_nms

from sequester.tasks.detection.models.boxes import corners, detections


@pytest.mark.parametrize("count", [0, 1, 40, 900])
@pytest.mark.parametrize("limit", [10, 1000])
def test_suppression_equals_torchvisions(count, limit):
    random = np.random.default_rng(count)
    xyxy = corners(random.random((count, 2)), random.uniform(0.1, 0.4, (count, 2))).astype(np.float32)
    score, label = random.random(count, np.float32), random.integers(0, 3, count)
    kept = batched_nms(*map(torch.from_numpy, (xyxy, score, label)), 0.45).numpy()[:limit]
    rows = detections(xyxy, score, label, limit=limit, nms_iou=0.45)
    assert np.array_equal(rows, np.column_stack([xyxy, score, label])[kept])


def test_a_suppressed_box_suppresses_no_other():
    chain = np.array([[i, 0, i + 4, 1] for i in range(600)], float)
    rows = detections(chain, np.linspace(1, 0.1, 600), np.zeros(600, int), limit=1000, nms_iou=0.5)
    assert rows[:, 0].tolist() == list(range(0, 600, 2))


def test_a_box_that_overflowed_is_dropped():
    rows = detections(np.array([[0, 0, np.inf, 1], [0, 0, 1, 1]]), np.array([1, 0.5]), np.zeros(2, int), limit=9)
    assert rows.tolist() == [[0, 0, 1, 1, 0.5, 0]]
