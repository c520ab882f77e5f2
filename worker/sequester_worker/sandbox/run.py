"""Runs a team's container on a dataset's images."""

import os
import re
import stat
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.errors import APIError, ImageNotFound

from sequester.containers.config import read_config
from sequester.containers.image import Image
from sequester.errors import Failure, Refusal, RunFailed, Unavailable
from sequester.plugins.outputs import Expected, MissingOutput, OutputFacts
from sequester.spec.tracks import TrackSpec
from sequester.storage.store import Store
from sequester.values import Item, StoredImage
from sequester_worker.sandbox import confinement, images
from sequester_worker.sandbox.connection import connect
from sequester_worker.sandbox.execution import TICK, Record, execute
from sequester_worker.sandbox.host import Host
from sequester_worker.sandbox.inputs import draw_names, write_inputs
from sequester_worker.sandbox.removal import unmount_under
from sequester_worker.sandbox.space import Allowance, mount_bounded, survey
from sequester_worker.sandbox.stage import Stage, remove_container, staged, sweep

__all__ = ["Container", "Host", "Result", "run_container", "sweep"]

DROPPED = re.compile("discard|not support", re.I)


@dataclass(frozen=True)
class Container:
    image: Image
    command: list[str] | None = None  # in place of the image's entrypoint and arguments


@dataclass(frozen=True)
class Result:
    """The result of a run. On secret images, every field but `failure` may leak them."""

    outputs: Any  # none where it failed
    failure: Failure | None
    detail: str
    log: str
    seconds: float
    peak_memory: int | None  # None where it ended before it was measured
    files: int | None = None  # that a container wrote, where its run passed

    def wrote(self, facts: OutputFacts) -> dict[str, int]:
        return ({} if self.files is None else {"files": self.files}) | facts.counts


def run_container(
    container: Container,
    items: Sequence[Item],
    inputs: Sequence[StoredImage],
    *,
    classes: Sequence[str],
    track: TrackSpec,
    host: Host,
    store: Store,
    stop: Callable[[], bool] = lambda: False,
) -> Result:
    """Run the container. A fault of the submission gives a Result with a failure. A fault of the platform raises."""
    record = Record()
    names = draw_names(items, sequences=track.sequences)
    allowance = Allowance.of(track, inputs)
    try:
        if not container.image.layers:
            raise RunFailed(Failure.BAD_IMAGE, "The image has been deleted from the server. Send it again.")
        with staged(host) as stage:
            store.fetch(image.blob for image in inputs)
            host.require_room(sum(store.path(image.blob).stat().st_size for image in inputs))
            write_inputs(stage.input, names, inputs, store)
            _Run(container, stage, allowance, track, host, store, stop).to_end(record)
            files = _count_files(survey(stage.output, allowance))
            outputs = _read(stage.output, Expected(names, inputs, classes, track), store)
    except RunFailed as failed:
        return Result(None, failed.failure, failed.detail, record.log, record.seconds, record.peak_memory)
    return Result(outputs, None, "", record.log, record.seconds, record.peak_memory, files)


def _count_files(found: Mapping[str, os.stat_result]) -> int:
    for name, status in found.items():
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
            raise RunFailed(Failure.BAD_OUTPUT, f"/output/{name} is a link, a pipe or a socket. Write plain files.")
    return sum(stat.S_ISREG(status.st_mode) for status in found.values())


def _read(folder: Path, expected: Expected, store: Store) -> Any:
    try:
        return expected.track.output_kind().read(folder, expected, store)
    except Refusal as refusal:
        failure = Failure.MISSING_OUTPUT if isinstance(refusal, MissingOutput) else Failure.BAD_OUTPUT
        raise RunFailed(failure, f"In /output: {refusal}") from refusal


class _NotVisible(Unavailable):
    """The engine does not see a folder that we made."""


@dataclass
class _Run:
    container: Container
    stage: Stage
    allowance: Allowance
    track: TrackSpec
    host: Host
    store: Store
    stop: Callable[[], bool]
    bounded: bool = False
    next_check: float = 0

    def to_end(self, record: Record) -> None:
        """Run the container and then remove it, so that nothing can change its outputs as they are read."""
        self._check()
        self.stage.hosts.write_text(confinement.HOSTS)
        self.stage.hosts.chmod(0o644)
        self.stage.volume.mkdir()
        self.bounded = mount_bounded(self.stage.volume, self.allowance, self.track.memory)
        try:
            try:
                self._create()
            except _NotVisible:
                if not self.bounded:
                    raise
                # Our mounts do not reach an engine in another mount namespace, though our folders may.
                unmount_under(self.stage.folder)
                self.bounded = False
                self._create()
            execute(connect(self.host.engine).api, self.stage.container, self.track, record, self._check)
        finally:
            remove_container(self.host, self.stage)

    def _create(self) -> None:
        self.stage.output.mkdir()
        os.chown(self.stage.output, *connect(self.host.engine).owner)
        # A limit on the size of a file also holds in /tmp and /dev/shm.
        file_size = None if self.bounded else max(self.allowance.size + 1, self.track.memory)
        image, command = self.container.image, self.container.command
        name, own = images.use(image, self.host), read_config(self.store.path(image.config)).process.variables
        request = confinement.request(name, command, own, self.stage, self.track, self.host, file_size)
        try:
            warnings = self._send(request)
        except ImageNotFound:
            images.load(image, self.host, self.store, self._check)
            warnings = self._send(request)
        if dropped := list(filter(DROPPED.search, warnings)):
            raise Unavailable(f"The container engine would drop a limit, so no container is run on it: {dropped[0]}")
        if runtime := self.host.runtime:
            created = connect(self.host.engine).api.inspect_container(self.stage.container)
            if created["HostConfig"]["Runtime"] != runtime:  # as Podman, which says nothing
                raise Unavailable(f"The container engine ignores the runtime {runtime}. Use Docker Engine.")

    def _send(self, request: dict[str, Any]) -> list[str]:
        try:
            created = connect(self.host.engine).api.create_container_from_config(request, self.stage.container)
        except APIError as error:
            said = (error.explanation or "").lower()
            if "bind source path does not exist" in said:
                raise _NotVisible(
                    f"The container engine does not see {self.host.work}. It must run on this machine, and a worker "
                    "in a container must have that folder mounted from the host at the same path."
                ) from error
            if "no command specified" in said:
                raise RunFailed(Failure.CANNOT_START, "The image has no ENTRYPOINT or CMD. Give a command.") from error
            if "not a directory" in said:
                raise RunFailed(Failure.CANNOT_START, "The image's WORKDIR is not a folder.") from error
            raise
        return created["Warnings"] or []

    def _check(self) -> None:
        if (started := time.monotonic()) < self.next_check:
            return
        if self.stop():
            raise RunFailed(Failure.CANCELLED, "The run was cancelled.")
        if not self.bounded:
            survey(self.stage.output, self.allowance, running=True)
        self.host.require_room()
        # Looking at many files must not take more than a tenth of the time.
        self.next_check = started + max(TICK / 2, 10 * (time.monotonic() - started))
