"""A folder of files, each named by the SHA-256 of its content."""

import hashlib
import io
import os
import tempfile
from pathlib import Path
from typing import IO, TypeVar

from sequester.packing import pack, unpack

T = TypeVar("T")
CHUNK = 1 << 20


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.incoming = folder / "incoming"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.incoming.mkdir(exist_ok=True)

    def path(self, blob: str) -> Path:
        """A local file with the blob's content, for reading only."""
        return self._place(blob)

    def has(self, blob: str) -> bool:
        return self._place(blob).exists()

    def put(self, content: bytes | IO[bytes]) -> str:
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        digest = hashlib.sha256()
        descriptor, name = tempfile.mkstemp(dir=self.incoming)
        try:
            with os.fdopen(descriptor, "wb") as file:
                while chunk := source.read(CHUNK):
                    digest.update(chunk)
                    file.write(chunk)
            self.adopt(Path(name), digest.hexdigest())
        finally:
            Path(name).unlink(missing_ok=True)
        return digest.hexdigest()

    def adopt(self, file: Path, blob: str) -> None:
        """Moves in a file of the same filesystem whose hash the caller has checked."""
        place = self._place(blob)
        place.parent.mkdir(exist_ok=True)
        file.replace(place)

    def save(self, value: object) -> str:
        return self.put(pack(value))

    def load(self, blob: str, kind: type[T]) -> T:
        return unpack(self.path(blob).read_bytes(), kind)

    def _place(self, blob: str) -> Path:
        return self.folder / blob[:2] / blob
