"""Removes folders that a container or an engine has used."""

import os
import re
import subprocess
from pathlib import Path


def unmount_under(folder: Path) -> None:
    table = Path("/proc/self/mounts")
    for line in reversed(table.read_bytes().splitlines() if table.exists() else []):
        point = os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), line.split()[1]))
        if point.startswith(f"{folder}/"):
            subprocess.run(["umount", "--lazy", point], capture_output=True)


def remove(folder: Path) -> None:
    """Remove a folder. Unlike `shutil.rmtree`, this works at any depth and whatever the modes."""
    unmount_under(folder)
    if subprocess.run(["rm", "-rf", folder], capture_output=True).returncode:
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
        subprocess.run(["rm", "-rf", folder], check=True)
