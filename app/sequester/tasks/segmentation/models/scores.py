"""From a model's score for each class to its mask."""

import cv2
import numpy as np

from sequester.values import Floats, Pixels
from sequester_worker.judges.model import finite


def best_classes(scores: Floats, image: Pixels) -> Floats:
    """Enlarge scores of classes x height x width to the image's size, and return each pixel's best class.

    It goes one class at a time, since 150 classes of a full-HD image would take over a gigabyte.
    """
    height, width, _ = image.shape
    best, classes = np.full((height, width), -np.inf, np.float32), np.zeros((height, width), np.float32)
    for label, plane in enumerate(finite(scores)):
        enlarged = cv2.resize(plane, (width, height), interpolation=cv2.INTER_LINEAR)
        classes[enlarged > best] = label
        np.maximum(best, enlarged, out=best)
    return classes
