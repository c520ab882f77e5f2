"""Values to bytes and back: MessagePack, with arrays in NumPy's own format. Nothing is pickled."""

import hashlib
import io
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


def fingerprint(*values: object) -> str:
    return hashlib.sha256(pack(values)).hexdigest()
