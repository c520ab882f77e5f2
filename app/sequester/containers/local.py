"""Takes an image out of the user's own engine."""

import re
import shutil
import subprocess
from pathlib import Path

from sequester.errors import Refusal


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
