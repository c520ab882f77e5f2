"""Runs a model on the views that its task asks for, and judges each distinct view once."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, Protocol, TypeVar, cast

from sequester.datasets.image_files import decode
from sequester.plugins.tasks import Examination, Keep, View, tasks
from sequester.storage.store import Store
from sequester_worker.judges.model import Judge, Model, finite

T = TypeVar("T")
GET_CHUNK = 500
PUT_CHUNK = 64
MAX_THREADS = 16  # each holds a decoded image and a model's activations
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


def examine(judge: Judge, given: Examination, cache: EvidenceCache) -> Any:
    """Return the judge's evidence. The cache is called from this thread only."""
    run_model = partial(_run_model, judge, given.store, cache)
    make = cast(Callable[[Examination], Any], tasks()[judge.task].examine)
    return make(replace(given, classes=judge.classes, run_model=run_model))


def _key(view: View) -> str:
    return f"{view.image.pixels}:{','.join(map(str, view.crop))}" + (f":{view.given.pixels}" if view.given else "")


def _run_model(judge: Judge, store: Store, cache: EvidenceCache, views: Sequence[View], keep: Keep) -> list[bytes]:
    keys = list(map(_key, views))
    distinct = dict(zip(keys, views, strict=True))
    known: dict[str, bytes] = {}
    # Sorting puts the crops of one image side by side, so that a batch decodes it once.
    for chunk in _chunks(sorted(distinct), GET_CHUNK):
        known |= cache.get(judge.key, chunk)
    missing = [distinct[key] for key in sorted(distinct.keys() - known.keys())]
    unsaved: dict[str, bytes] = {}
    for entries in _in_threads(judge.model, missing, keep, store):
        known |= entries
        unsaved |= entries
        if len(unsaved) >= PUT_CHUNK:
            cache.put(judge.key, unsaved)
            unsaved = {}
    if unsaved:
        cache.put(judge.key, unsaved)
    return [known[key] for key in keys]


def _in_threads(model: Model, views: list[View], keep: Keep, store: Store) -> Iterator[dict[str, bytes]]:
    """Judge the views in threads. Each takes a batch from file to evidence, so none waits between layers."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(cores, MAX_THREADS)
    running: deque[Future[dict[str, bytes]]] = deque()
    pool = ThreadPoolExecutor(threads, "judge", initializer=_lower_priority)
    try:
        for batch in _chunks(views, model.batch):
            running.append(pool.submit(_judge_batch, model, batch, keep, store))
            if len(running) > 4 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _lower_priority() -> None:
    """Lower this thread's priority, as judges fill every core and may share them with the API.

    Linux keeps a priority for each thread.
    """
    os.nice(NICENESS)


def _judge_batch(model: Model, views: Sequence[View], keep: Keep, store: Store) -> dict[str, bytes]:
    inputs = []
    for image, its_views in groupby(views, key=lambda view: view.image):
        pixels = decode(store.path(image.blob))
        inputs += [model.prepare(pixels[top:bottom, left:right]) for _, (left, top, right, bottom), _ in its_views]
    return {_key(view): keep(view, finite(result)) for view, result in zip(views, model.infer(inputs), strict=True)}


def _chunks(values: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))
