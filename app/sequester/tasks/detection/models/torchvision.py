"""Torchvision's detectors. Their number of proposals varies with the image, so they run in torch."""

from typing import Any

import torch
from torchvision.models import detection, get_model

from sequester.tasks.detection.judges import TorchvisionDetector
from sequester.tasks.detection.models.boxes import detections
from sequester.values import Floats, Pixels
from sequester_worker.judges.files import read_names
from sequester_worker.judges.model import Model, Runtime, one_at_a_time
from sequester_worker.judges.runtimes.eager import fill, inference, place

BACKGROUND = "__background__"


def load(spec: TorchvisionDetector, runtime: Runtime) -> Model:
    classes = _classes(spec)
    detector = get_model(spec.model, weights=None, weights_backbone=None, num_classes=len(classes), **_settings(spec))
    fill(detector, spec.weights, f"{spec.model} with {len(classes) - 1} classes and the background")
    if spec.model.startswith("maskrcnn"):
        detector.roi_heads.mask_head = None
    if spec.input_size:
        resizing = detector.transform
        resizing.max_size = round(resizing.max_size * spec.input_size / resizing.min_size[-1])
        resizing.min_size = (spec.input_size,)
    place(detector, runtime.device)

    def detect(pixels: Pixels) -> Floats:
        with inference(runtime.device):
            [found] = detector([torch.tensor(pixels, device=runtime.device).permute(2, 0, 1).contiguous() / 255])
            xyxy, score, label = (found[key].cpu().numpy() for key in ("boxes", "scores", "labels"))
        return detections(xyxy / (pixels.shape[1::-1] * 2), score, label, limit=spec.max_detections)

    return one_at_a_time(detect, classes)


def _classes(spec: TorchvisionDetector) -> list[str]:
    if not spec.class_names:
        return list(detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"])
    names = read_names(spec.class_names)
    return names if names[0].strip("_").lower() == "background" else [BACKGROUND, *names]


def _settings(spec: TorchvisionDetector) -> dict[str, Any]:
    prefix = "box_" if "rcnn" in spec.model else ""
    settings = {f"{prefix}score_thresh": spec.min_score, f"{prefix}detections_per_img": spec.max_detections}
    if spec.nms_iou is not None:
        settings[f"{prefix}nms_thresh"] = spec.nms_iou
    return settings
