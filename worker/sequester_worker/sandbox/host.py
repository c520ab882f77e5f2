"""Where containers run."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from sequester.errors import Unavailable


class LowDisk(Unavailable):
    pass


@dataclass(frozen=True)
class Host:
    engine: str
    work: Path  # this installation's scratch folder, which the engine must see at the same path
    device: str = "cpu"
    runtime: str | None = None
    reserve: int = 2 << 30  # free disk that runs leave alone
    gpu: str | None = None  # the device's UUID, where it is known

    def folder(self, name: str) -> Path:
        folder = self.work.resolve() / name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def require_room(self, size: int = 0) -> None:
        free = shutil.disk_usage(self.work).free
        if free < (needed := self.reserve + size):
            raise LowDisk(
                f"The disk of {self.work} has {free >> 20:,} MiB free, and a run needs {needed >> 20:,}. "
                "Free some space."
            )
