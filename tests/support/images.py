import functools
import shutil
import subprocess
from pathlib import Path

from sequester.containers.build import Link, write_archive
from tests.support import unavailable


@functools.cache
def busybox():
    """A layer with a shell and the common commands."""
    program = shutil.which("busybox")
    if not program or subprocess.run(["ldd", program], capture_output=True).returncode == 0:
        unavailable("a static busybox is not installed (Debian: busybox-static)")
    commands = subprocess.run([program, "--list"], capture_output=True, text=True, check=True).stdout.split()
    return {f"/bin/{command}": Link("busybox") for command in commands} | {"/bin/busybox": Path(program)}


def shell_image(path, script, files=None, **options):
    """Writes an archive whose entrypoint runs the script."""
    layers = [busybox(), {"/app/run.sh": script.encode(), **(files or {})}]
    write_archive(path, layers=layers, **({"command": ["/bin/sh", "/app/run.sh"]} | options))
    return path
