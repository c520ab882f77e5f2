"""Detectors of the transformers library, such as DETR. Their input's shape varies, so they run in torch."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from transformers import AutoModelForObjectDetection

from sequester.tasks.detection.judges import TransformersDetector
from sequester.tasks.detection.models.boxes import detections
from sequester.values import Floats, Pixels
from sequester_worker.judges.model import Model, Runtime, one_at_a_time
from sequester_worker.judges.runtimes.eager import inference, place
from sequester_worker.judges.runtimes.transformers import class_names, from_files, preparer


def load(spec: TransformersDetector, runtime: Runtime) -> Model:
    processor, detector = from_files(spec, AutoModelForObjectDetection, "post_process_object_detection")
    place(detector, runtime.device)
    prepare, decode = preparer(processor, spec.input_size), _decoder(processor, detector.config, spec)

    def detect(pixels: Pixels) -> Floats:
        inputs = prepare(pixels)
        with inference(runtime.device):
            [found] = decode(detector(**inputs.to(runtime.device)))
            xyxy, score, label = (found[key].cpu().numpy() for key in ("boxes", "scores", "labels"))
        return detections(xyxy / _unpadded(inputs), score, label, limit=spec.max_detections)

    return one_at_a_time(detect, class_names(detector))


def _decoder(processor: Any, config: Any, spec: TransformersDetector) -> Callable[[Any], Any]:
    """Return the function that decodes the detector's output, with its options set.

    By default, some keep only 100 boxes, and RT-DETR's ignores the loss that it was trained with.
    """
    decode = processor.post_process_object_detection
    options = {"top_k": spec.max_detections, "use_focal_loss": getattr(config, "use_focal_loss", True)}
    known = {name: value for name, value in options.items() if name in inspect.signature(decode).parameters}
    return partial(decode, threshold=spec.min_score, target_sizes=[(1, 1)], **known)


def _unpadded(inputs: Any) -> tuple[float, ...]:
    """Return the share of the input that the image fills, for each coordinate. Boxes are fractions of all of it."""
    if "pixel_mask" not in inputs:
        return 1, 1, 1, 1
    mask = inputs["pixel_mask"][0].cpu().numpy()
    return (mask[0].mean(), mask[:, 0].mean()) * 2
