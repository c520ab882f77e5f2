"""Torchvision's segmentation models."""

from torchvision.models import get_model, segmentation

from sequester.datasets.image_files import not_too_thin
from sequester.tasks.segmentation.judges import TorchvisionSegmenter
from sequester.tasks.segmentation.models.scores import best_classes
from sequester.values import Floats, Pixels
from sequester_worker.judges.files import read_names
from sequester_worker.judges.model import Model, Runtime, one_at_a_time
from sequester_worker.judges.runtimes.eager import fill, inference, place, read_weights

PUBLISHED = segmentation.FCN_ResNet50_Weights.COCO_WITH_VOC_LABELS_V1  # all have its classes and preprocessing


def load(spec: TorchvisionSegmenter, runtime: Runtime) -> Model:
    classes = read_names(spec.class_names) if spec.class_names else list(PUBLISHED.meta["categories"])
    auxiliary = {"aux_loss": True} if any(name.startswith("aux_") for name in read_weights(spec.weights)) else {}
    model = get_model(spec.model, weights=None, weights_backbone=None, num_classes=len(classes), **auxiliary)
    fill(model, spec.weights, f"{spec.model} with {len(classes)} classes")
    model.aux_classifier = None  # it is only for training
    place(model, runtime.device)
    prepare = PUBLISHED.transforms(resize_size=spec.input_size)

    def segment(pixels: Pixels) -> Floats:
        with inference("cpu"):
            given = prepare(not_too_thin(pixels))
        with inference(runtime.device):
            scores = model(given[None].to(runtime.device))["out"][0].cpu().numpy()
        return best_classes(scores, pixels)

    return one_at_a_time(segment, classes)
