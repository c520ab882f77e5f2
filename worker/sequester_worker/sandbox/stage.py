"""The folder and the container of one run, and their removal however the worker ends."""

import atexit
import functools
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from docker.errors import APIError

from sequester.storage.locks import locked, try_lock
from sequester_worker.sandbox.connection import connect
from sequester_worker.sandbox.host import Host
from sequester_worker.sandbox.removal import remove

LABEL = "sequester.runs"


@dataclass(frozen=True)
class Stage:
    folder: Path

    @property
    def container(self) -> str:
        return f"sequester-{self.folder.name}"

    @property
    def input(self) -> Path:
        return self.folder / "input"

    @property
    def volume(self) -> Path:
        return self.folder / "volume"

    @property
    def output(self) -> Path:
        return self.volume / "output"

    @property
    def hosts(self) -> Path:
        return self.folder / "hosts"


@contextmanager
def staged(host: Host) -> Iterator[Stage]:
    """Yield a new stage, locked for as long as it is in use."""
    runs = host.folder("runs")
    _start_watcher(host.engine, runs.parent)
    stage = Stage(runs / secrets.token_hex(12))
    with ExitStack() as stack:
        with locked(runs, shared=True):
            stage.folder.mkdir(mode=0o700)
            stack.enter_context(locked(stage.folder))
        stack.callback(remove, stage.folder)
        yield stage


def remove_container(host: Host, stage: Stage) -> None:
    try:
        connect(host.engine).api.remove_container(stage.container, force=True, v=True)
    except APIError as error:
        if error.status_code not in (404, 409):  # gone, or going
            raise


def sweep(host: Host) -> None:
    """Remove the containers and folders of this installation's runs that no live worker holds."""
    runs = host.folder("runs")
    with ExitStack() as stack:
        with locked(runs):
            abandoned = [folder for folder in runs.iterdir() if _claim(folder, stack)]
        for folder in abandoned:
            stack.callback(remove, folder)
        for container in connect(host.engine).api.containers(all=True, filters={"label": f"{LABEL}={runs}"}):
            for name in container["Names"] or []:
                stage = Stage(runs / name.rpartition("-")[2])
                if stage.folder in abandoned or not stage.folder.exists():
                    remove_container(host, stage)


def _claim(folder: Path, stack: ExitStack) -> bool:
    with suppress(FileNotFoundError):
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        return try_lock(descriptor)
    return False


@functools.cache
def _start_watcher(engine: str, work: Path) -> None:
    """Start a shell that waits for this process to be killed, and then calls `sweep`."""
    command = ["sh", "-c", 'read _ || exec "$@"', "sh", sys.executable, "-Pm", __name__, engine, str(work)]
    quiet = subprocess.DEVNULL
    watcher = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)

    @atexit.register
    def dismiss() -> None:
        if not any(work.glob("runs/*")):
            watcher.communicate(b"dismissed\n")


if __name__ == "__main__":
    sweep(Host(sys.argv[1], Path(sys.argv[2])))
