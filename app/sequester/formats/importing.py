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

from sequester.formats import pictures, videos
from sequester.formats.findings import Findings
from sequester.formats.orientation import upright_pixels
from sequester.formats.stills import Still
from sequester.packing import pack, unpack
from sequester.store import Batch, Store
from sequester.values import Picture

THREADS = min(os.cpu_count() or 1, 16)
NOTES_A_COMMIT = 500


class Memos:
    """The pictures that came of a file, by its hash, or of one frame. A memo that is lost only costs time."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.unsaved: list[tuple[str, bytes]] = []
        self.db = sqlite3.connect(store.folder / "imported.db", timeout=600)
        self.db.execute("CREATE TABLE IF NOT EXISTS memos (key TEXT PRIMARY KEY, pictures BLOB) WITHOUT ROWID")

    def recall(self, keys: Iterable[str]) -> dict[str, list[Picture]]:
        """Those whose pictures are all in the store."""
        noted = {
            key: unpack(packed, list[Picture])
            for key in keys
            for (packed,) in self.db.execute("SELECT pictures FROM memos WHERE key = ?", [key])
        }
        lost = self.store.missing({picture.blob for kept in noted.values() for picture in kept})
        return {key: kept for key, kept in noted.items() if not any(picture.blob in lost for picture in kept)}

    def note(self, key: str, kept: list[Picture]) -> None:
        self.unsaved.append((key, pack(kept)))
        if len(self.unsaved) >= NOTES_A_COMMIT:
            self._save()

    def close(self) -> None:
        with closing(self.db):
            self._save()

    def _save(self) -> None:
        with self.db:
            self.db.executemany("REPLACE INTO memos VALUES (?, ?)", self.unsaved)
        self.unsaved.clear()


class Task(NamedTuple):
    still: Still
    key: str
    make: Callable[[], Picture]


def import_files(
    stills: Sequence[Still], store: Store, progress: Callable[[int, int], None], findings: Findings
) -> dict[Path, list[Picture]]:
    """The picture of each image file, and all the frames of each video file."""
    by_file = {still.file: still for still in stills}  # of a video, its last frame
    total = sum(still.count for still in by_file.values())
    progress(0, total)
    hashes = {file: store.hash_of(file) for file in by_file}
    with closing(Memos(store)) as memos, Batch(store) as batch, ThreadPoolExecutor(THREADS) as pool:
        known = memos.recall(set(hashes.values()))
        kept = {file: known.get(digest, []) for file, digest in hashes.items()}
        new = [still for file, still in by_file.items() if not kept[file]]
        recalled = total - sum(still.count for still in new)
        tasks = (task for still in new for task in _tasks(still, hashes[still.file], memos, batch))
        for done, (task, future) in enumerate(_in_order(tasks, pool), recalled + 1):
            with findings.at(task.still.where):
                kept[task.still.file].append(picture := future.result())
                memos.note(task.key, [picture])
            progress(min(done, total), total)
        for video in (still.file for still in new if still.frame is not None):
            memos.note(hashes[video], kept[video])
    return kept


def _tasks(still: Still, digest: str, memos: Memos, batch: Batch) -> Iterator[Task]:
    if still.frame is None:
        yield Task(still, digest, lambda: pictures.keep(upright_pixels(still.file, still.shape), batch))
        return
    known = memos.recall(f"{digest}-{frame}" for frame in range(still.count))
    for frame, pixels in enumerate(videos.frames(still.file)):
        key = f"{digest}-{frame}"
        yield Task(still, key, known[key].pop if key in known else partial(pictures.keep, pixels, batch))


def _in_order(tasks: Iterator[Task], pool: ThreadPoolExecutor) -> Iterator[tuple[Task, Future[Picture]]]:
    """Runs only a few ahead of the caller, since each waiting frame holds its pixels."""
    waiting: deque[tuple[Task, Future[Picture]]] = deque()
    for task in tasks:
        waiting.append((task, pool.submit(task.make)))
        if len(waiting) > 2 * THREADS:
            yield waiting.popleft()
    yield from waiting
