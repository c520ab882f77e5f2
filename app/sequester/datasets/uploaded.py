"""Reads uploaded results into the store. Large ones are read by a subprocess, which runs this module.

Reading holds the GIL, and needs more memory than the file's size. A server can afford neither.
"""

import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sequester.datasets import bundles
from sequester.errors import Refusal
from sequester.plugins.outputs import Expected, OutputFacts
from sequester.spec.tracks import TrackSpec
from sequester.storage.packing import pack, unpack
from sequester.storage.store import Store
from sequester.values import StoredImage

SMALL = 2 << 20  # bytes, packed and unpacked
REFUSED = 65  # the exit status

_readers = threading.Semaphore(4)


@dataclass(frozen=True)
class _Request:
    file: str
    folder: str
    names: Sequence[str]
    images: Sequence[StoredImage]
    classes: Sequence[str]
    track: str


def store_results(file: Path, expected: Expected, store: Store) -> tuple[str, OutputFacts]:
    """Return the blob of the results, and the facts about them."""
    if _is_small(file):
        return _read(file, expected, store)
    with _readers, tempfile.TemporaryDirectory(dir=store.incoming) as folder:
        track = expected.track.model_dump_json()
        request = _Request(str(file), folder, expected.names, expected.images, expected.classes, track)
        command = [sys.executable, "-P", "-W", "ignore", "-X", "utf8", "-m", __name__]
        reader = subprocess.run(command, input=pack(request), capture_output=True)
        if reader.returncode == REFUSED:
            raise Refusal(reader.stderr.decode())
        if reader.returncode:
            raise RuntimeError(f"the reader exited with status {reader.returncode}: {reader.stderr[-2000:]!r}")
        own = Store(Path(folder))
        store.adopt_all({blob.hash: own.path(blob.hash) for blob in own.blobs()})
    return unpack(reader.stdout, tuple[str, OutputFacts])


def _is_small(file: Path) -> bool:
    if file.stat().st_size > SMALL:
        return False
    with bundles.entries(file) as entries:
        return sum(entry.size for entry in entries) <= SMALL


def _read(file: Path, expected: Expected, store: Store) -> tuple[str, OutputFacts]:
    kind = expected.track.output_kind()
    outputs = kind.read(file, expected, store)
    return store.save(outputs), kind.facts(outputs, expected.images)


if __name__ == "__main__":
    asked = unpack(sys.stdin.buffer.read(), _Request)
    against = Expected(asked.names, asked.images, asked.classes, TrackSpec.model_validate_json(asked.track))
    try:
        sys.stdout.buffer.write(pack(_read(Path(asked.file), against, Store(Path(asked.folder)))))
    except Refusal as refusal:
        sys.stderr.write(str(refusal))
        sys.exit(REFUSED)
