"""A detector's results in COCO's JSON, as columns."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import msgspec
import numpy as np

from sequester.formats import coco
from sequester.values import Floats, Ints

PIECE = 1 << 16  # bytes at a time: their rows stay in the processor's cache, which doubles the speed
BETWEEN_ROWS = re.compile(rb"}\s*(,)\s*{")
# MessagePack's four doubles. Going through it is three times as fast as any way from tuples to NumPy.
PACKED_BOX = np.dtype([("length", "u1"), ("numbers", [("type", "u1"), ("value", ">f8")], 4)])


class Row(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    bbox: coco.Box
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


def read(data: bytes) -> Results:
    try:
        return _columns(map(msgspec.json.Decoder(list[Row], strict=False).decode, _pieces(data)))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        # Either a cut fell inside a row, or the file has a fault, whose place only the whole can give.
        return _columns([coco.decode(data, list[Row])])


def _pieces(data: bytes) -> Iterator[bytes]:
    """Lists of consecutive rows. A cut that is not between two rows leaves a piece that is not JSON."""
    view, opening, start = memoryview(data), b"", 0
    while cut := BETWEEN_ROWS.search(data, start + PIECE):
        yield b"".join([opening, view[start : cut.start(1)], b"]"])
        opening, start = b"[", cut.end(1)
    yield opening + data[start:]


def _columns(pieces: Iterable[list[Row]]) -> Results:
    images: dict[int | str, int] = defaultdict(count().__next__)
    categories: dict[int | str, int] = defaultdict(count().__next__)
    image, category, score, boxes = array("q"), array("q"), array("d"), bytearray()
    for rows in pieces:
        image.fromlist([images[row.image_id] for row in rows])
        category.fromlist([categories[row.category_id] for row in rows])
        score.fromlist([row.score for row in rows])
        packed = msgspec.msgpack.encode([row.bbox for row in rows])
        boxes += packed[len(packed) - len(rows) * PACKED_BOX.itemsize :]
    return Results(
        Ids(list(images), np.asarray(image)),
        Ids(list(categories), np.asarray(category)),
        np.frombuffer(boxes, PACKED_BOX)["numbers"]["value"].astype(float),
        np.asarray(score),
    )
