"""Pictures in, evidence out, with each distinct view judged once."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from sequester.errors import Refusal
from sequester.formats.pictures import decode
from sequester.store import Store
from sequester.values import ClassScores, Detections, Floats, Picture, Truth
from sequester_worker.judges import crops
from sequester_worker.judges.model import IMAGENET_CLASSES, Judge, Model

T = TypeVar("T")
GET_CHUNK = 500
PUT_CHUNK = 64
MAX_THREADS = 16  # each holds a decoded picture and a model's activations
NICENESS = 10


class EvidenceCache(Protocol):
    def get(self, judge_key: str, keys: Sequence[str]) -> dict[str, bytes]: ...

    def put(self, judge_key: str, entries: dict[str, bytes]) -> None: ...


class MemoryCache:
    def __init__(self) -> None:
        self.entries: dict[tuple[str, str], bytes] = {}

    def get(self, judge_key: str, keys: Sequence[str]) -> dict[str, bytes]:
        return {key: self.entries[judge_key, key] for key in keys if (judge_key, key) in self.entries}

    def put(self, judge_key: str, entries: dict[str, bytes]) -> None:
        self.entries.update({(judge_key, key): value for key, value in entries.items()})


class View(NamedTuple):
    picture: Picture
    crop: crops.Crop

    @property
    def key(self) -> str:
        return f"{self.picture.pixels}:{','.join(map(str, self.crop))}"


def examine(
    judge: Judge, pictures: Sequence[Picture], truth: Truth, store: Store, *, min_crop: int, cache: EvidenceCache
) -> Detections | ClassScores:
    """`pictures[i]` belongs to `truth.items[i]`. The cache is called from this thread only."""
    if len(pictures) != len(truth.items):
        raise ValueError(f"{len(pictures)} pictures for {len(truth.items)} items")
    if judge.classes:
        views = [View(picture, crops.whole(picture)) for picture in pictures]
        return _detections(judge, _evidence(judge, views, store, cache), truth)
    scores = _evidence(judge, _object_views(pictures, truth, min_crop), store, cache)
    return ClassScores(np.array(scores, np.float32).reshape(len(scores), IMAGENET_CLASSES))


def _object_views(pictures: Sequence[Picture], truth: Truth, min_crop: int) -> list[View]:
    objects = truth.objects
    if objects is None:
        raise Refusal("A classifier needs a dataset whose objects have super-classes. Give it `superclasses`.")
    if objects.xyxy is None:
        return [View(pictures[i], crops.whole(pictures[i])) for i in objects.item.tolist()]
    return [
        View(pictures[i], crops.around(box, truth.items[i], pictures[i], min_crop))
        for i, box in zip(objects.item.tolist(), objects.xyxy.tolist(), strict=True)
    ]


def _detections(judge: Judge, evidence: list[Floats], truth: Truth) -> Detections:
    found = [rows.reshape(-1, 6) for rows in evidence]
    counts = [len(rows) for rows in found]
    total = sum(counts)
    xyxy, score, label = np.empty((total, 4), np.float32), np.empty(total, np.float32), np.empty(total, np.int32)
    for item, rows, end in zip(truth.items, found, np.cumsum(counts), strict=True):
        place = slice(end - len(rows), end)
        xyxy[place] = rows[:, :4] * (item.width, item.height, item.width, item.height)
        score[place] = rows[:, 4]
        label[place] = rows[:, 5]
    return Detections(judge.classes, np.arange(len(found), dtype=np.int32).repeat(counts), label, xyxy, score)


def _evidence(judge: Judge, views: list[View], store: Store, cache: EvidenceCache) -> list[Floats]:
    keys = [view.key for view in views]
    distinct = dict(zip(keys, views, strict=True))
    known: dict[str, bytes] = {}
    # Sorting puts the crops of one picture side by side, so that a batch decodes it once.
    for chunk in _chunks(sorted(distinct), GET_CHUNK):
        known |= cache.get(judge.key, chunk)
    missing = [distinct[key] for key in sorted(distinct.keys() - known.keys())]
    unsaved: dict[str, bytes] = {}
    for entries in _side_by_side(judge.model, missing, store):
        known |= entries
        unsaved |= entries
        if len(unsaved) >= PUT_CHUNK:
            cache.put(judge.key, unsaved)
            unsaved = {}
    if unsaved:
        cache.put(judge.key, unsaved)
    return [np.frombuffer(known[key], "<f4") for key in keys]


def _side_by_side(model: Model, views: list[View], store: Store) -> Iterator[dict[str, bytes]]:
    """Each core takes a batch all the way from file to evidence, so none waits for another between layers."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(cores, MAX_THREADS)
    running: deque[Future[dict[str, bytes]]] = deque()
    pool = ThreadPoolExecutor(threads, "judge", initializer=_give_way)
    try:
        for batch in _chunks(views, model.batch):
            running.append(pool.submit(_judge_batch, model, batch, store))
            if len(running) > 4 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _give_way() -> None:
    """Judges fill every core, and may share them with the API. Linux keeps a priority for each thread."""
    os.nice(NICENESS)


def _judge_batch(model: Model, views: Sequence[View], store: Store) -> dict[str, bytes]:
    inputs = []
    for picture, its_views in groupby(views, key=lambda view: view.picture):
        pixels = decode(store.path(picture.blob))
        inputs += [model.prepare(pixels[top:bottom, left:right]) for _, (left, top, right, bottom) in its_views]
    return {view.key: model.checked(result).tobytes() for view, result in zip(views, model.infer(inputs), strict=True)}


def _chunks(values: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))
