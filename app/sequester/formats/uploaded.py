"""Reads an uploaded prediction file into the store. A large one is read by another process, which this file also is.

Reading holds the interpreter, and more memory than the file's size. A server has neither to spare.
"""

import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from sequester.errors import Refusal
from sequester.formats import bundles
from sequester.formats.predictions import read_predictions
from sequester.packing import pack, unpack
from sequester.store import Store

SMALL = 2 << 20  # bytes, packed and unpacked
REFUSED = 65  # the exit status

_readers = threading.Semaphore(4)


@dataclass(frozen=True)
class Request:
    file: str
    names: list[str]
    classes: list[str]
    max_detections: int


def store_predictions(request: Request, store: Store) -> str:
    """The blob of its `Detections`."""
    if _is_small(Path(request.file)):
        return store.put(_packed(request))
    with _readers, tempfile.TemporaryFile(dir=store.incoming) as packed:
        command = [sys.executable, "-P", "-W", "ignore", "-X", "utf8", "-m", __name__]
        reader = subprocess.run(command, input=pack(request), stdout=packed, stderr=subprocess.PIPE)
        if reader.returncode == REFUSED:
            raise Refusal(reader.stderr.decode())
        if reader.returncode:
            raise RuntimeError(f"the reader exited with status {reader.returncode}: {reader.stderr[-2000:]!r}")
        packed.seek(0)
        return store.put(packed)


def _is_small(file: Path) -> bool:
    if file.stat().st_size > SMALL:
        return False
    with bundles.entries(file) as entries:
        return sum(entry.size for entry in entries) <= SMALL


def _packed(request: Request) -> bytes:
    file = Path(request.file)
    return pack(read_predictions(file, request.names, request.classes, max_detections=request.max_detections))


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(_packed(unpack(sys.stdin.buffer.read(), Request)))
    except Refusal as refusal:
        sys.stderr.write(str(refusal))
        sys.exit(REFUSED)
