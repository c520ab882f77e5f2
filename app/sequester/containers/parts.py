"""A stretch of a file, so that a layer can be sent from inside its archive."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from sequester.errors import Refusal

CHUNK = 1 << 20  # not the store's, since importing that would slow every command of the client


@dataclass(frozen=True)
class Part:
    file: Path
    start: int
    size: int

    @classmethod
    def whole(cls, file: Path) -> "Part":
        return cls(file, 0, file.stat().st_size)

    def chunks(self, skip: int = 0) -> Iterator[bytes]:
        left = self.size - skip
        with self.file.open("rb") as source:
            source.seek(self.start + skip)
            while left:
                if not (chunk := source.read(min(left, CHUNK))):
                    raise Refusal(f"{self.file} changed while it was being read. Try again.")
                left -= len(chunk)
                yield chunk

    def read(self) -> bytes:
        return b"".join(self.chunks())


@dataclass(frozen=True)
class Unsent:
    """An image on the user's machine. It has no part for a layer that only the server holds."""

    config: str
    layers: list[str]
    parts: dict[str, Part]  # by hash


def hash_of(chunks: Iterable[bytes], copy: BinaryIO | None = None) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        if copy:
            copy.write(chunk)
    return digest.hexdigest()
