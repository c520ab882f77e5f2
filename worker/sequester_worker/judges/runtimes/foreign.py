"""ONNX files that an organizer brings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from sequester.errors import Refusal
from sequester.spec.judges import OnnxSpec
from sequester.values import Floats, Pixels
from sequester_worker.judges.model import Model, finite, one_at_a_time
from sequester_worker.judges.runtimes.sessions import open_session

MAX_BYTES = 2 << 30  # protobuf's own limit
STANDARD_DOMAINS = ("", "ai.onnx")


class OnnxFile:
    """An ONNX judge's file, with its input as the judge's table describes it."""

    def __init__(self, spec: OnnxSpec) -> None:
        self.spec, self.session = spec, foreign_session(spec.weights)
        [self.input] = self.session.get_inputs()
        self.size = _input_size(spec, self.input.shape)
        self.outputs = [output.name for output in self.session.get_outputs()]

    def run(self, pixels: Pixels, outputs: list[str] | None = None) -> list[Floats]:
        """Run it on one image that has its size. By default only its first output is returned."""
        spec, canvas = self.spec, pixels.astype(np.float32)
        tensor = canvas[None, :, :, ::-1] if spec.channels == "bgr" else canvas[None]
        tensor = (tensor / (255 / spec.pixel_max) - np.array(spec.mean, np.float32)) / np.array(spec.std, np.float32)
        tensor = tensor.transpose(0, 3, 1, 2) if spec.layout == "nchw" else tensor
        return list(self.session.run(outputs or self.outputs[:1], {self.input.name: np.ascontiguousarray(tensor)}))

    def model(self, judge: Callable[[Pixels], Floats], check: Callable[[Floats], object], classes: list[str]) -> Model:
        """Return a model that judges one image at a time, once it has passed on a black one."""
        with trial(self.spec.weights):
            check(finite(judge(np.zeros((32, 32, 3), np.uint8))))
        return one_at_a_time(judge, classes)


def _input_size(spec: OnnxSpec, shape: list[Any]) -> tuple[int, int]:
    axes = dict(zip(spec.layout, shape, strict=True))
    fixed = {axis: length for axis, length in axes.items() if isinstance(length, int)}
    takes = f"{spec.weights.name} takes an input of shape {shape}"
    if fixed.get("c", 3) != 3 or fixed.get("n", 1) != 1:
        raise Refusal(f'{takes}, which is not one colour image in layout = "{spec.layout}". Check `layout`.')
    if spec.input_size is None:
        if not fixed.keys() >= {"w", "h"}:
            raise Refusal(f"{takes}, which leaves the size open. Give `input_size`.")
        return fixed["w"], fixed["h"]
    width, height = (spec.input_size,) * 2 if isinstance(spec.input_size, int) else spec.input_size
    if (fixed.get("w", width), fixed.get("h", height)) != (width, height):
        raise Refusal(f"{takes}, but `input_size` is {width}x{height}. Remove `input_size`.")
    return width, height


def foreign_session(path: Path) -> Any:
    """Open a session with one float32 input of four dimensions, which reads no other file."""
    if path.stat().st_size >= MAX_BYTES:
        raise Refusal(f"{path.name} is over 2 GB, which no single ONNX file can be. Check the path.")
    content = path.read_bytes()
    with trial(path):
        for part in _parts(onnx.load_model_from_string(content)):
            _check(part, path)
        session = open_session(content)
    inputs = [(given.type, len(given.shape)) for given in session.get_inputs()]
    if inputs != [("tensor(float)", 4)]:
        found = ", ".join(f"{given.name}: {given.type} {given.shape}" for given in session.get_inputs())
        raise Refusal(f"{path.name} takes {found}. Export it with one input: a batch of float32 images.")
    return session


@contextmanager
def trial(path: Path) -> Iterator[None]:
    """Turn errors in the first use of a file into a refusal. The libraries' errors share no type."""
    try:
        yield
    except (Refusal, MemoryError):
        raise
    except Exception as error:
        raise Refusal(
            f"{path.name} is not an ONNX model that runs with these settings: {str(error).strip()[:300]}. "
            "Check the file and the judge's keys."
        ) from error


def _check(part: Any, path: Path) -> None:
    if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location == part.EXTERNAL):
        raise Refusal(f"{path.name} keeps weights in other files. Save it as one: onnx.save(onnx.load(old), new).")
    # Some of ONNX Runtime's own operators load files and compiled code.
    if isinstance(part, onnx.NodeProto) and part.domain not in STANDARD_DOMAINS:
        raise Refusal(f"{path.name} uses {part.domain}.{part.op_type}. Export it with ONNX's standard operators only.")


def _parts(message: Any) -> Iterator[Any]:
    """Yield the message and all messages in it, since tensors are also in attributes, subgraphs and functions."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type is None:
            continue
        value = getattr(message, field.name)
        for inner in [value] * message.HasField(field.name) if field.has_presence else value:
            yield from _parts(inner)
