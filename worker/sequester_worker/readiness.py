"""What a worker can take right now. It looks before each job, so that a fault of its machine costs no attempt."""

import logging
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from docker.errors import DockerException

from sequester.errors import Unavailable
from sequester.infra import blobs
from sequester.infra.jobs import Size
from sequester.infra.settings import settings
from sequester.storage.store import Store
from sequester_worker import gpus
from sequester_worker.sandbox import images
from sequester_worker.sandbox.connection import connect, ping_error
from sequester_worker.sandbox.engine import find_engine, is_private
from sequester_worker.sandbox.host import Host, LowDisk
from sequester_worker.sandbox.proof import prove
from sequester_worker.sandbox.stage import sweep

TIDY_SECONDS = 30
LONGEST_PAUSE = 60
KERNEL_SHARE = 0.1  # a machine of 32 GB reports about 31, and is meant to take a track of 32
ENGINE_FAULTS = (Unavailable, DockerException, OSError)

log = logging.getLogger(__name__)


class Readiness(ExitStack):
    def __init__(self, device: str, *, containers: bool) -> None:
        super().__init__()
        self.device, self.containers = device, containers
        self.host: Host | None = None  # while its engine answers and its sandbox has been proved
        self.offer: Size | None = None
        self.no_engine: str | None = None  # only if it never had one, as the API then refuses containers
        self.low_disk = False
        self._found: Host | None = None
        self._proved = False
        self._next_try = self._next_tidy = self._pause = 0.0
        self._engine = self.enter_context(ExitStack())
        self.callback(self.sweep)

    @property
    def paused(self) -> str | None:
        if self.low_disk:
            return "The queue is paused, as the server's disk is nearly full."
        if self.containers and not self.host and not self.no_engine:
            return "The workers are waiting for their container engine."
        return None

    def look(self) -> None:
        if self.host and (reason := ping_error(self.host.engine)):
            log.warning("Taking no containers for now: %s.", reason)
            self.host = self.offer = None
        if time.monotonic() >= self._next_tidy:
            self.tidy(urgent=blobs.disk_is_low())
        was_low, self.low_disk = self.low_disk, blobs.disk_is_low()
        if self.low_disk and not was_low:
            log.warning("Taking no jobs until the home's disk has %s free.", settings().disk_reserve.human_readable())
        if self.containers and not self.host and not self.low_disk and time.monotonic() >= self._next_try:
            self._try_engine()

    def tidy(self, *, urgent: bool) -> None:
        try:
            blobs.tidy(urgent=urgent)
            if self.host:
                sweep(self.host)
                images.evict(self.host, 0 if urgent else settings().images_budget)
        except ENGINE_FAULTS as error:
            log.warning("Could not keep to the budgets: %s", error)
        self._next_tidy = time.monotonic() + min(TIDY_SECONDS, settings().clean_seconds)

    def sweep(self) -> None:
        """Remove what earlier runs left. If the engine is away, that waits until it is back."""
        if self.host:
            with suppress(*ENGINE_FAULTS):
                sweep(self.host)

    def _try_engine(self) -> None:
        try:
            host = self._find()
            sweep(host)
            with tempfile.TemporaryDirectory(dir=blobs.store().incoming) as scratch:
                prove(host, Store(Path(scratch)))
            self.offer = _offer(host)
        except ENGINE_FAULTS as error:
            log.warning("%s Prediction files and built-in baselines still work.", error)
            if not self._proved and not isinstance(error, LowDisk):
                self.no_engine = str(error)
            self._pause = min(self._pause * 1.5 + 0.5, LONGEST_PAUSE)
            self._next_try = time.monotonic() + self._pause
        else:
            self.host, self.no_engine, self._proved, self._pause = host, None, True, 0

    def _find(self) -> Host:
        """Find the engine. If it has stopped, only our own is started again, and any other is waited for."""
        if self._found and not ping_error(self._found.engine):
            return self._found
        folder = settings().folder("engine")
        replaceable = self._found is None or is_private(self._found.engine)
        self._engine.close()
        connect.cache_clear()
        url = self._engine.enter_context(find_engine(folder if replaceable else None))
        self._found = configured_host(url, self.device)
        return self._found


def configured_host(engine: str, device: str) -> Host:
    work = settings().folder("work")
    return Host(engine, work, device, settings().runtime, settings().disk_reserve, gpus.identity(device))


def _offer(host: Host) -> Size:
    if not settings().database_url:  # the only machine, so there is no larger one to wait for
        return Size(sys.maxsize, sys.maxsize)
    engine = connect(host.engine)
    return Size(int(engine.memory / (1 - KERNEL_SHARE)), engine.cpus)
