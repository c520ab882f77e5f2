"""map@T at the size of the DARK FACE test set, against hotcoco and pycocotools."""

import contextlib
import io
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hotcoco
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from benchmarks.harness import Row, best_of
from sequester.outputs.boxes.reading import read_predictions
from sequester.stats.cells import measure
from sequester.values import Detections, Floats, Item, Truth, TruthBoxes

THRESHOLDS = [0.5, 0.6, 0.7, 0.8]
METRICS = [f"map@{threshold}" for threshold in THRESHOLDS]
CLASSES = ["face"]
WIDTH, HEIGHT = 1080, 720
BOXES_AN_IMAGE, DETECTIONS_AN_IMAGE = 37_711 / 4000, 100


def rows(images: int = 4000) -> Iterator[Row]:
    truth, detections = faces(images)
    names = [item.name for item in truth.items]
    size = f"{images:,} images, {len(detections.item):,} detections"
    with tempfile.TemporaryDirectory() as folder:
        labels, results = _as_coco(truth, detections, Path(folder))

        hot_truth = hotcoco.COCO(labels)
        hot_results = hot_truth.loadRes(results)
        yield Row(
            work=f"map@ at four thresholds, {size}, from arrays",
            baseline="hotcoco's evaluate and accumulate",
            ours=best_of(5, lambda: measure(detections, truth, METRICS, resamples=0)),
            theirs=best_of(5, lambda: _evaluate(hotcoco.COCOeval(hot_truth, hot_results, "bbox"))),
            target=2,
        )

        def from_json() -> None:
            measure(read_predictions(Path(results), names, CLASSES), truth, METRICS, resamples=0)

        # pycocotools takes about a minute, so it runs once for both rows.
        with contextlib.redirect_stdout(io.StringIO()):
            coco_truth, loaded = COCO(labels), []
            loading = best_of(1, lambda: loaded.append(coco_truth.loadRes(results)))
            evaluating = best_of(1, lambda: _evaluate(COCOeval(coco_truth, loaded[0], "bbox")))
        loaded.clear()
        yield Row("The same from a results JSON", "pycocotools", best_of(3, from_json), loading + evaluating, 75)
    with_intervals = best_of(3, lambda: measure(detections, truth, METRICS))
    yield Row("The same with 1,000-resample intervals", "one pycocotools evaluation", with_intervals, evaluating, 30)


def faces(images: int) -> tuple[Truth, Detections]:
    """Simulate faces and detections. A third are near a face and score by their fit, and the rest are random."""
    rng = np.random.default_rng(0)

    def anywhere(count: int) -> Floats:
        side = rng.lognormal(2.7, 0.6, (count, 1)).clip(2, 300) * [1, 1.2]
        corner = rng.random((count, 2)) * ([WIDTH, HEIGHT] - side)
        return np.hstack([corner, corner + side])

    crowding = rng.gamma(2, size=images)
    item = np.sort(rng.choice(images, round(images * BOXES_AN_IMAGE), p=crowding / crowding.sum()))
    xyxy = anywhere(len(item)).round()
    boxes = TruthBoxes(CLASSES, item, np.zeros_like(item), xyxy, np.zeros(len(item), bool))

    count = images * DETECTIONS_AN_IMAGE
    face = rng.integers(len(item), size=count // 3)
    slip = rng.normal(0, 0.12, (len(face), 4)).clip(-0.4, 0.4)
    near = xyxy[face] + slip * np.tile(xyxy[face, 2:] - xyxy[face, :2], 2)
    where = np.r_[item[face], rng.integers(images, size=count - len(face))]
    logit = np.r_[2 - 20 * abs(slip).mean(axis=1), np.full(count - len(face), -3)] + rng.normal(0, 1, count)
    order = np.lexsort((-logit, where))
    found = np.vstack([near, anywhere(count - len(face))])[order].round(2)
    score = (1 / (1 + np.exp(-logit[order]))).round(5)
    items = [Item(str(100_000 + at), WIDTH, HEIGHT, str(at)) for at in range(images)]
    return Truth(items, boxes), Detections(CLASSES, where[order], np.zeros_like(where), found, score)


def _as_coco(truth: Truth, detections: Detections, folder: Path) -> tuple[str, str]:
    ids = [int(item.name) for item in truth.items]

    def records(rows: Detections | TruthBoxes) -> list[dict[str, Any]]:
        xywh = np.hstack([rows.xyxy[:, :2], rows.xyxy[:, 2:] - rows.xyxy[:, :2]]).round(2).tolist()
        return [{"image_id": ids[at], "category_id": 1, "bbox": box} for at, box in zip(rows.item, xywh, strict=True)]

    assert truth.boxes
    labels = {
        "images": [{"id": number, "width": WIDTH, "height": HEIGHT} for number in ids],
        "categories": [{"id": 1, "name": CLASSES[0]}],
        "annotations": [
            box | {"id": number, "iscrowd": 0, "area": box["bbox"][2] * box["bbox"][3]}
            for number, box in enumerate(records(truth.boxes), 1)
        ],
    }
    results = [box | {"score": score} for box, score in zip(records(detections), detections.score, strict=True)]
    (folder / "labels.json").write_text(json.dumps(labels))
    (folder / "results.json").write_text(json.dumps(results))
    return str(folder / "labels.json"), str(folder / "results.json")


def _evaluate(evaluation: Any) -> None:
    parameters = evaluation.params
    parameters.iouThrs = THRESHOLDS
    evaluation.params = parameters
    evaluation.evaluate()
    evaluation.accumulate()
