"""The room that a container has under /output, and what it has put there."""

import os
import stat
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sequester.errors import Failure, RunFailed
from sequester.spec.tracks import TrackSpec
from sequester.values import StoredImage

MAX_DEPTH = 8
PAGE = 4096
LEAST = 64 << 20
MOST = 64 << 30


@dataclass(frozen=True)
class Allowance:
    size: int
    files: int

    @classmethod
    def of(cls, track: TrackSpec, images: Sequence[StoredImage]) -> "Allowance":
        size = min(LEAST + track.output_kind().room(track, images), MOST)
        return cls(int(track.max_output or size), 1000 + 4 * len(images))

    def exceeded(self) -> RunFailed:
        detail = f"The container wrote more than the {self.size:,} bytes or {self.files:,} files that /output holds."
        return RunFailed(Failure.TOO_MUCH_OUTPUT, detail)


def mount_bounded(folder: Path, allowance: Allowance, memory: int) -> bool:
    """Mount a file system a little larger than the allowance, so that exceeding it shows. Return False if we cannot."""
    if os.geteuid():
        return False
    files = allowance.files + 64
    size = allowance.size + allowance.size // 20 + files * 2 * PAGE
    # A tmpfs is quicker to make, but what it holds counts as the container's memory.
    if size <= memory // 16:
        options = f"size={size},nr_inodes={files},mode=700,nosuid,nodev"
        return _succeeds("mount", "-t", "tmpfs", "-o", options, "sequester", folder)
    disk = folder.with_suffix(".ext4")
    with disk.open("wb") as file:
        file.truncate(size + (4 << 20))
    layout = ["-m0", f"-N{files}", f"-b{PAGE}", "-O^has_journal,^resize_inode", "-Enodiscard,lazy_itable_init=1"]
    return _succeeds("/sbin/mkfs.ext4", "-q", *layout, disk) and _succeeds(
        "mount", "-t", "ext4", "-o", "loop,nosuid,nodev,noinit_itable,nobarrier", disk, folder
    )


def survey(folder: Path, allowance: Allowance, *, running: bool = False) -> dict[str, os.stat_result]:
    """List everything under the folder, or fail if it exceeds the allowance. After the run, make it readable too."""
    found, size = {}, 0
    if not running:
        folder.chmod(0o700)
    for name, status in _walk(str(folder), None, "", running):
        found[name] = status
        size += 0 if stat.S_ISDIR(status.st_mode) else max(status.st_size, status.st_blocks * 512 - PAGE)
        if size > allowance.size or len(found) > allowance.files:
            raise allowance.exceeded()
    return found


def _walk(name: str, parent: int | None, prefix: str, running: bool) -> Iterator[tuple[str, os.stat_result]]:
    if prefix.count("/") > MAX_DEPTH:
        raise RunFailed(Failure.BAD_OUTPUT, f"Folders under /output are nested over {MAX_DEPTH} deep.")
    # A running container can remove a folder, or swap it for a link, at any moment.
    ignored = (OSError,) if running else ()
    with suppress(*ignored):
        descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            with os.scandir(descriptor) as entries:
                for entry in entries:
                    with suppress(*ignored):
                        status = entry.stat(follow_symlinks=False)
                        yield prefix + entry.name, status
                        if not running and not entry.is_symlink() and status.st_mode & 0o500 != 0o500:
                            os.chmod(entry.name, 0o700, dir_fd=descriptor)
                        if stat.S_ISDIR(status.st_mode):
                            yield from _walk(entry.name, descriptor, f"{prefix}{entry.name}/", running)
        finally:
            os.close(descriptor)


def _succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False
