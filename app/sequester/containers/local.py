"""An image on the user's machine: an archive, or one in their own engine."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from sequester.containers.archive import read_archive
from sequester.containers.image import Image
from sequester.errors import Refusal
from sequester.storage.store import Store


def archive_of(what: str | Path, scratch: Path) -> Path:
    return Path(what) if Path(what).is_file() else saved(str(what), scratch)


def stored(what: str | Path, store: Store) -> Image:
    """Put the image's config and layers in the store."""
    with tempfile.TemporaryDirectory() as scratch:
        return read_archive(archive_of(what, Path(scratch)), store)


def saved(name: str, folder: Path) -> Path:
    """Write an archive of the local image `name` into `folder`."""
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
