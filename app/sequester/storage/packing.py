"""Values to bytes and back: MessagePack, with arrays in NumPy's own format. Nothing is pickled."""

import hashlib
import io
import mmap
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

T = TypeVar("T")


def _from_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    buffer = io.BytesIO()
    np.save(buffer, value, allow_pickle=False)
    return buffer.getvalue()


def _to_array(_: type, data: bytes) -> Any:
    return np.load(io.BytesIO(data), allow_pickle=False)


def pack(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_from_array, order="deterministic")


def unpack(data: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_to_array)


def mapped(file: Path, kind: type[T]) -> T:
    """Map a stored dataclass of arrays and lists.

    Its arrays take memory only where they are read, and until it is dropped.
    """
    with file.open("rb") as opened:
        packed = memoryview(mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ))
    fields = msgspec.msgpack.decode(packed, type=dict[str, memoryview | list[Any]])
    return kind(
        **{name: _in_place(value) if isinstance(value, memoryview) else value for name, value in fields.items()}
    )


def _in_place(saved: memoryview) -> Any:
    header = io.BytesIO(saved[: mmap.PAGESIZE])
    np.lib.format.read_magic(header)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(header)
    return np.ndarray(shape, dtype, saved, header.tell(), order="F" if by_column else "C")


def fingerprint(*values: object) -> str:
    return hashlib.sha256(pack(values)).hexdigest()
