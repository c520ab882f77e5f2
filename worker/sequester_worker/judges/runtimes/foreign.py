"""ONNX files that an organizer brings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx

from sequester.errors import Refusal
from sequester_worker.judges.runtimes.sessions import open_session

MAX_BYTES = 2 << 30  # protobuf's own limit
STANDARD_DOMAINS = ("", "ai.onnx")


def foreign_session(path: Path) -> Any:
    """A session with one float32 input of four dimensions, which reads no other file."""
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
    """Around the first use of a file, where an error is the file's fault. The libraries' errors share no type."""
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
    """Every message within, since tensors also sit in attributes, subgraphs and functions."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type is None:
            continue
        value = getattr(message, field.name)
        for inner in [value] * message.HasField(field.name) if field.has_presence else value:
            yield from _parts(inner)
