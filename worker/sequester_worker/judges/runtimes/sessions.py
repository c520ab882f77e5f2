"""ONNX Runtime on the CPU."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sequester.values import Floats, Pixels
from sequester_worker.judges.model import Network


def open_session(model: Path | bytes) -> Any:
    """A session works on the thread that calls it, so its results cannot depend on the number of cores."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when the library starts
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # errors reach us as exceptions
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def exported_network(path: Path) -> Network:
    session = open_session(path)
    _, height, width, _ = session.get_inputs()[0].shape

    def run(images: Sequence[Pixels]) -> list[Sequence[Floats]]:
        return [[output[0] for output in session.run(None, {"pixels": image[None]})] for image in images]

    return Network(run, (width, height), batch=1)
