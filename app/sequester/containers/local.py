"""An image on the user's machine: an archive, or one in their own engine."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sequester.containers.archive import read_archive
from sequester.containers.image import Image
from sequester.errors import Refusal
from sequester.store import Store


@contextmanager
def opened(what: str | Path, store: Store | None = None) -> Iterator[tuple[Image, Store]]:
    """The image, with its blobs in `store` or else in a temporary one."""
    with tempfile.TemporaryDirectory() as name:
        store = store or Store(Path(name, "blobs"))
        yield read_archive(Path(what) if Path(what).is_file() else saved(str(what), Path(name)), store), store


def saved(name: str, folder: Path) -> Path:
    """An archive of the local image `name`, written into `folder`."""
    absent = f"{name} is not a file, and"
    if not re.fullmatch(r"[A-Za-z0-9][\w.:/@-]*", name):
        raise Refusal(f"{absent} it cannot be the name of an image. Check the path.")
    programs = [program for program in ("docker", "podman") if shutil.which(program)]
    if not programs:
        raise Refusal(f"{absent} neither docker nor podman is installed to look for an image. Give an archive's path.")
    reasons = []
    for program in programs:
        # By id, since a name with no tag would save every tag of the repository.
        done = _call(program, "image", "inspect", "--format", "{{.Id}}", name)
        if done.returncode == 0:
            done = _call(program, "save", "--output", str(folder / "image.tar"), done.stdout.strip())
        if done.returncode == 0:
            return folder / "image.tar"
        reasons.append(f"{program} says: {done.stderr.strip()}")
    raise Refusal("\n".join([f"{absent} no local image of that name could be saved. Check the name.", *reasons]))


def _call(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
