"""Encodes images and videos into the store, each once: what an earlier import finished is remembered."""

import os
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sequester.datasets import image_files, videos
from sequester.datasets.findings import Findings
from sequester.datasets.frames import SourceFrame
from sequester.datasets.orientation import upright_pixels
from sequester.storage.packing import pack, unpack
from sequester.storage.store import Batch, Store
from sequester.values import StoredImage

THREADS = min(os.cpu_count() or 1, 16)
MEMOS_PER_COMMIT = 500


class Memos:
    """Remembers the stored images of each imported file or frame, by its hash. A lost memo only costs time."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.unsaved: list[tuple[str, bytes]] = []
        self.db = sqlite3.connect(store.folder / "imported.db", timeout=600)
        self.db.execute("CREATE TABLE IF NOT EXISTS memos (key TEXT PRIMARY KEY, pictures BLOB) WITHOUT ROWID")

    def recall(self, keys: Iterable[str]) -> dict[str, list[StoredImage]]:
        """Return the memos of these keys whose images are all still in the store."""
        noted = {
            key: unpack(packed, list[StoredImage])
            for key in keys
            for (packed,) in self.db.execute("SELECT pictures FROM memos WHERE key = ?", [key])
        }
        lost = self.store.missing({image.blob for kept in noted.values() for image in kept})
        return {key: kept for key, kept in noted.items() if not any(image.blob in lost for image in kept)}

    def note(self, key: str, kept: list[StoredImage]) -> None:
        self.unsaved.append((key, pack(kept)))
        if len(self.unsaved) >= MEMOS_PER_COMMIT:
            self._save()

    def close(self) -> None:
        with closing(self.db):
            self._save()

    def _save(self) -> None:
        with self.db:
            self.db.executemany("REPLACE INTO memos VALUES (?, ?)", self.unsaved)
        self.unsaved.clear()


class Task(NamedTuple):
    frame: SourceFrame
    key: str
    make: Callable[[], StoredImage]


def import_files(
    frames: Sequence[SourceFrame], store: Store, progress: Callable[[int, int], None], findings: Findings
) -> dict[Path, list[StoredImage]]:
    """Store and return the image of each image file, and all the frames of each video file."""
    by_file = {frame.file: frame for frame in frames}  # of a video, its last frame
    total = sum(frame.count for frame in by_file.values())
    progress(0, total)
    hashes = {file: store.hash_of(file) for file in by_file}
    with closing(Memos(store)) as memos, Batch(store) as batch, ThreadPoolExecutor(THREADS) as pool:
        known = memos.recall(set(hashes.values()))
        kept = {file: known.get(digest, []) for file, digest in hashes.items()}
        new = [frame for file, frame in by_file.items() if not kept[file]]
        recalled = total - sum(frame.count for frame in new)
        tasks = (task for frame in new for task in _tasks(frame, hashes[frame.file], memos, batch))
        for done, (task, future) in enumerate(_in_order(tasks, pool), recalled + 1):
            with findings.at(task.frame.where):
                kept[task.frame.file].append(image := future.result())
                memos.note(task.key, [image])
            progress(min(done, total), total)
        for video in (frame.file for frame in new if frame.index is not None):
            memos.note(hashes[video], kept[video])
    return kept


def _tasks(frame: SourceFrame, digest: str, memos: Memos, batch: Batch) -> Iterator[Task]:
    if frame.index is None:
        yield Task(frame, digest, lambda: image_files.keep(upright_pixels(frame.file, frame.shape), batch))
        return
    known = memos.recall(f"{digest}-{at}" for at in range(frame.count))
    for at, pixels in enumerate(videos.frames(frame.file)):
        key = f"{digest}-{at}"
        yield Task(frame, key, known[key].pop if key in known else partial(image_files.keep, pixels, batch))


def _in_order(tasks: Iterator[Task], pool: ThreadPoolExecutor) -> Iterator[tuple[Task, Future[StoredImage]]]:
    """Yield each task with its future. Only a few run ahead of the caller, as each waiting frame holds its pixels."""
    waiting: deque[tuple[Task, Future[StoredImage]]] = deque()
    for task in tasks:
        waiting.append((task, pool.submit(task.make)))
        if len(waiting) > 2 * THREADS:
            yield waiting.popleft()
    yield from waiting
