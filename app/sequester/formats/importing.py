"""Encodes images and videos into the store, each once: what an earlier import finished is remembered."""

import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from sequester.formats import pictures, videos
from sequester.formats.findings import Findings
from sequester.formats.orientation import upright_pixels
from sequester.formats.sources import Source
from sequester.packing import pack, unpack
from sequester.store import Store, file_hash
from sequester.values import Picture, Pixels

THREADS = min(os.cpu_count() or 1, 16)
Task = Callable[[], Picture]


class Memos:
    """The pictures that came of a source file, by its hash. A memo that is lost or damaged only costs time."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.folder = store.folder / "imported"
        self.folder.mkdir(exist_ok=True)

    def recall(self, key: str) -> list[Picture]:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            kept = unpack((self.folder / key).read_bytes(), list[Picture])
            if all(self.store.has(picture.blob) for picture in kept):
                return kept
        return []

    def note(self, key: str, kept: list[Picture]) -> None:
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
            file.write(pack(kept))
        Path(file.name).replace(self.folder / key)

    def keep(self, key: str, decode: Callable[[], Pixels]) -> Picture:
        kept = self.recall(key)
        if not kept:
            kept = [pictures.keep(decode(), self.store)]
            self.note(key, kept)
        return kept[0]


def import_files(
    sources: Sequence[Source], store: Store, progress: Callable[[int, int], None], findings: Findings
) -> dict[Path, list[Picture]]:
    """The picture of each image file, and all the frames of each video file."""
    memos = Memos(store)
    by_file = {source.file: source for source in sources}  # of a video, its last frame
    total = sum(1 + (source.frame or 0) for source in by_file.values())
    kept: dict[Path, list[Picture]] = {file: [] for file in by_file}
    hashes = {file: file_hash(file) for file, source in by_file.items() if source.frame is not None}
    tasks = ((source, task) for file, source in by_file.items() for task in _tasks(source, hashes.get(file), memos))
    progress(0, total)
    for done, (source, future) in enumerate(_in_order(tasks), 1):
        with findings.at(source.where):
            kept[source.file].append(future.result())
        progress(min(done, total), total)
    for file, digest in hashes.items():
        memos.note(digest, kept[file])
    return kept


def _tasks(source: Source, video: str | None, memos: Memos) -> Iterator[Task]:
    if video is None:
        yield lambda: memos.keep(file_hash(source.file), partial(upright_pixels, source.file, source.shape))
    elif frames := memos.recall(video):
        yield from (partial(frames.__getitem__, frame) for frame in range(len(frames)))
    else:
        for frame, pixels in enumerate(videos.frames(source.file)):
            yield partial(memos.keep, f"{video}-{frame}", pixels.view)


def _in_order(tasks: Iterator[tuple[Source, Task]]) -> Iterator[tuple[Source, Future[Picture]]]:
    """Runs only a few ahead of the caller, since each waiting frame holds its pixels."""
    waiting: deque[tuple[Source, Future[Picture]]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for source, task in tasks:
            waiting.append((source, pool.submit(task)))
            if len(waiting) > 2 * THREADS:
                yield waiting.popleft()
        yield from waiting
