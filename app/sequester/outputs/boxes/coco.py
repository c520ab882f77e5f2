"""Decodes COCO's JSON, and reads a detector's results from it as columns."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from sequester.errors import Refusal
from sequester.values import Floats, Ints

T = TypeVar("T")
Box = tuple[float, float, float, float]
# MessagePack's four doubles. Going through it is three times as fast as any way from tuples to NumPy.
PACKED_BOX = np.dtype([("length", "u1"), ("numbers", [("type", "u1"), ("value", ">f8")], 4)])


class Row(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    bbox: Box
    score: float


class Ids(NamedTuple):
    distinct: list[int | str]
    of_row: Ints  # places in `distinct`


@dataclass(frozen=True)
class Results:
    images: Ids
    categories: Ids
    xywh: Floats
    score: Floats


def decode(data: bytes, kind: type[T]) -> T:
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        try:
            return msgspec.json.decode(data, type=kind, strict=False)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Python writes NaN, which is not JSON. As a null it is refused with its row.
            return msgspec.json.decode(re.sub(rb"\bNaN\b|-?\bInfinity\b", b"null", data), type=kind, strict=False)
    except msgspec.ValidationError as error:
        fault = str(error).replace("`null`", "null, NaN or infinity")
        row = re.search(r"`\$(?:\.(\w+))?\[(\d+)\]", fault)
        start = f"Row {int(row[2]) + 1}{f' of {row[1]}' if row[1] else ''}" if row else "It"
        raise Refusal(f"{start} is not as COCO has it. {fault}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refusal(f"It is not whole JSON in UTF-8: {error}.") from None


def read_results(data: bytes) -> Results:
    rows = decode(data, list[Row])
    packed = memoryview(msgspec.msgpack.encode([row.bbox for row in rows]))
    boxes = np.frombuffer(packed[len(packed) - len(rows) * PACKED_BOX.itemsize :], PACKED_BOX)
    images, categories = _ids(row.image_id for row in rows), _ids(row.category_id for row in rows)
    return Results(images, categories, boxes["numbers"]["value"].astype(float), np.array([row.score for row in rows]))


def _ids(written: Iterable[int | str]) -> Ids:
    places: dict[int | str, int] = defaultdict(count().__next__)
    of_row = np.array([places[each] for each in written], np.int64)
    return Ids(list(places), of_row)
