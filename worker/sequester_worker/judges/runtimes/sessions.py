"""ONNX Runtime on the CPU."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sequester.values import Floats, Pixels
from sequester_worker.judges.model import Network

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when the library starts
BATCH = 8  # for an export that takes any number of images


class DamagedExport(Exception):
    """ONNX Runtime cannot read an export, or its weights."""


def open_session(model: Path | bytes) -> Any:
    """Open a session that works on the calling thread, so its results cannot depend on the number of cores."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # errors reach us as exceptions
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def weights_of(export: Path) -> Path:
    return export.with_suffix(".weights")


def exported_network(path: Path) -> Network:
    from onnxruntime.capi import onnxruntime_pybind11_state as errors

    try:
        session = open_session(path)
    except (errors.InvalidProtobuf, errors.InvalidGraph, errors.Fail, errors.RuntimeException) as error:
        raise DamagedExport(str(error)) from error
    [pixels] = session.get_inputs()
    count, height, width, _ = pixels.shape

    def run(images: Sequence[Pixels]) -> list[Sequence[Floats]]:
        return list(zip(*session.run(None, {pixels.name: np.stack(images)}), strict=True))

    return Network(run, (width, height), 1 if count == 1 else BATCH)
