"""Where containers run."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from sequester.errors import Unavailable

RESERVE = 2 << 30


@dataclass(frozen=True)
class Host:
    engine: str
    work: Path  # this installation's scratch folder, which the engine must see at the same path
    device: str = "cpu"
    runtime: str | None = None

    def folder(self, name: str) -> Path:
        folder = self.work.resolve() / name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def require_room(self, size: int = 0) -> None:
        free = shutil.disk_usage(self.work).free
        if free < RESERVE + size:
            raise Unavailable(
                f"The disk of {self.work} has {free >> 20:,} MiB free, and a run needs {(RESERVE + size) >> 20:,}. "
                "Free some space."
            )
