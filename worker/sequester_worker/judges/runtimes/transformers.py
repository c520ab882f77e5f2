"""Builds a model of the transformers library from its files, offline and with the library's own code only."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub import constants

from sequester.datasets.image_files import not_too_thin
from sequester.errors import Refusal
from sequester.spec.judges import TransformersSpec
from sequester.values import Pixels
from sequester_worker.judges.files import read_json
from sequester_worker.judges.runtimes.eager import inference, misfit, read_weights

# Settings through which a model's files could have other code or other weights loaded.
IGNORED = re.compile(
    r"_?(attn|experts)_implementation\w*|auto_map|use_kernels|(kernel|quantization)_config|transformers_weights"
    r"|checkpoint_path|use_pretrained_backbone|pretrained|pretrained_cfg_overlay"
)


def class_names(model: Any) -> list[str]:
    names = model.config.id2label
    return [str(names.get(label, "N/A")) for label in range(len(names))]


def preparer(processor: Any, side: int | None) -> Callable[[Pixels], Any]:
    """Return the function that turns an image into the model's inputs."""
    resizing = _resizing(processor, side) if side else {}

    def prepare(pixels: Pixels) -> Any:
        with inference("cpu"):
            return processor(images=not_too_thin(pixels), return_tensors="pt", **resizing)

    return prepare


def _resizing(processor: Any, side: int) -> dict[str, dict[str, int]]:
    """Return the model's own way of resizing and padding, scaled so that its shorter side is `side`."""
    trained = {
        name: {key: length for key, length in dict(size).items() if length}
        for name in ("size", "pad_size")
        if (size := getattr(processor, name, None))
    }
    shorter = min(trained["size"].values())
    return {name: {key: round(length * side / shorter) for key, length in own.items()} for name, own in trained.items()}


def from_files(spec: TransformersSpec, auto_class: Any, decoder: str) -> tuple[Any, Any]:
    """Return the processor and the model. `decoder` names the method that the processor must have."""
    if not (spec.config and spec.preprocessor and spec.weights):
        raise ValueError(f"{spec.model} was not pinned")
    read_weights(spec.weights)
    config, preprocessor = read_json(spec.config), read_json(spec.preprocessor)
    with tempfile.TemporaryDirectory() as folder, _offline_and_quiet():
        Path(folder, "config.json").write_text(json.dumps(_harmless(config)))
        Path(folder, "preprocessor_config.json").write_text(json.dumps(_harmless(preprocessor)))
        Path(folder, "model.safetensors").symlink_to(spec.weights.resolve())
        local = {"local_files_only": True, "trust_remote_code": False}
        try:
            processor = transformers.AutoImageProcessor.from_pretrained(folder, **local)
            model, report = auto_class.from_pretrained(
                folder,
                use_safetensors=True,
                dtype="float32",
                ignore_mismatched_sizes=True,
                output_loading_info=True,
                **local,
            )
        except MemoryError:
            raise
        except Exception as error:  # the library has no one type for files that it cannot use
            reason = str(error).strip().partition("\n")[0].replace(folder, "the model")[:300]
            raise Refusal(
                f"{spec.config.name} and {spec.preprocessor.name} do not describe a {spec.task} model that "
                f"transformers can build offline and with its own code: {reason} "
                "Give the files that save_pretrained wrote."
            ) from error
    if not hasattr(processor, decoder):
        raise Refusal(f"{spec.preprocessor.name} is not for {spec.task}. Give the file that was saved with the model.")
    if unfilled := sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]):
        raise misfit(
            spec.weights,
            spec.config.name,
            f"{len(unfilled)} tensors are missing or of the wrong shape, such as {unfilled[0]}.",
        )
    for tensor in [*model.parameters(), *model.buffers()]:
        tensor.data = tensor.data.clone()  # they were mapped from the file
    return processor, model


def _harmless(settings: dict[str, Any]) -> dict[str, Any]:
    for name in (settings.get("backbone"), settings.get("architecture")):
        if isinstance(name, str) and ":" in name:
            raise Refusal(f"The backbone {name!r} would be fetched from elsewhere. Name one of timm's own.")
    return {
        key: _harmless(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if not IGNORED.fullmatch(key)
    }


@contextmanager
def _offline_and_quiet() -> Iterator[None]:
    """Keep the hub offline and quiet. `local_files_only` does not reach a backbone that the configuration names."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    was_offline, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = was_offline
