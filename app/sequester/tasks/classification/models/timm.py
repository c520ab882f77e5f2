"""ImageNet classifiers of the timm library."""

from typing import TYPE_CHECKING, Any

from sequester.datasets.image_files import resized
from sequester.errors import Refusal
from sequester.tasks.classification.evidence import IMAGENET_CLASSES
from sequester.tasks.classification.judges import TimmSpec
from sequester_worker.judges.files import read_json
from sequester_worker.judges.model import Model, Runtime
from sequester_worker.judges.runtimes.networks import network

if TYPE_CHECKING:
    from sequester_worker.judges.runtimes.eager import OnPixels

# Other arguments can name files, which timm would unpickle.
MODEL_ARGS = ("act_layer", "global_pool", "img_size", "patch_size", "class_token", "reg_tokens", "fc_norm")
PREPROCESSING = ("input_size", "mean", "std")  # a transformer is also built for its `input_size`


def load(spec: TimmSpec, runtime: Runtime) -> Model:
    net = network(lambda: _build(spec), runtime)
    return Model(
        prepare=lambda pixels: resized(pixels, net.size),
        infer=lambda images: [scores for (scores,) in net.run(images)],
        batch=net.batch,
    )


def _build(spec: TimmSpec) -> "OnPixels":
    import timm
    import torch

    from sequester_worker.judges.runtimes.eager import OnPixels, fill, inference

    if not spec.weights:
        raise ValueError(f"{spec.model} was not pinned")
    config = read_json(spec.config) if spec.config else {}
    name = str(config.get("architecture", spec.model))
    if ":" in name or not timm.is_model(name):
        raise Refusal(f'timm has no model {name!r}. Name one of timm.list_models(), as in "resnet50.tv_in1k".')
    if (count := config.get("num_classes", IMAGENET_CLASSES)) != IMAGENET_CLASSES:
        raise Refusal(f"{spec.model} has {count} classes. A classifier must give ImageNet's 1,000, in their order.")
    try:
        saved = config.get("pretrained_cfg", config)  # older files keep these at the top level
        own = {key: saved[key] for key in PREPROCESSING if key in saved}
        classifier = timm.create_model(
            name, num_classes=IMAGENET_CLASSES, pretrained_cfg_overlay=own, **_arguments(config)
        )
        settings = classifier.pretrained_cfg
        _, height, width = settings["input_size"]
        module = OnPixels(classifier, (width, height), settings["mean"], settings["std"])
        with inference("cpu"):
            module(torch.zeros(1, height, width, 3))
    except (RuntimeError, TypeError, ValueError, KeyError, AssertionError) as error:
        raise Refusal(f"timm cannot build {spec.model}: {error} Check `model` and `config`.") from error
    fill(classifier, spec.weights, name)
    return module


def _arguments(config: dict[str, Any]) -> dict[str, Any]:
    arguments = dict(config.get("model_args", {}))
    if unknown := sorted(arguments.keys() - MODEL_ARGS):
        raise Refusal(f"`config` sets model_args.{unknown[0]}, which is not supported. Use an `onnx` judge.")
    return arguments
