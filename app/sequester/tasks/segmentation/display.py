"""Shows masks in the viewer and the report."""

import numpy as np

from sequester.plugins.tasks import Judged
from sequester.storage.packing import unpack
from sequester.tasks.segmentation import metrics
from sequester.tasks.segmentation.evidence import Confusion, renamed
from sequester.values import Drawing, Floats, Truth


def draw_truth(truth: Truth, item: int) -> Drawing | None:
    is_ours = truth.labels and truth.labels.task == "segmentation"
    return Drawing(regions=truth.images[item], classes=truth.classes) if is_ours else None


def item_values(judged: Judged, metric: str) -> Floats:
    confusion = renamed(unpack(judged.file.read_bytes(), Confusion), judged.aliases, judged.truth.classes)
    return metrics.mean(*metrics.counts(confusion, judged.truth, np.arange(len(judged.truth.items)), metric), metric)
