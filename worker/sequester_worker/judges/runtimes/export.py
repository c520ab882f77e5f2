"""A torch network to an ONNX file."""

import tempfile
import warnings
from pathlib import Path

import torch

from sequester_worker.judges.runtimes.eager import OnPixels


def export(module: OnPixels, path: Path) -> None:
    width, height = module.size
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        draft = Path(folder, path.name)
        pixels = torch.zeros(1, height, width, 3, dtype=torch.uint8)
        torch.onnx.export(module, (pixels,), draft, input_names=["pixels"], dynamo=False)
        draft.replace(path)
