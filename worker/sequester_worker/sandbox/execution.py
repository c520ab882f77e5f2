"""Starts a container, follows it to its end, and names what went wrong."""

import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from docker.errors import APIError, DockerException

from sequester.errors import Failure, RunFailed, Unavailable
from sequester.spec.tracks import TrackSpec

MAX_LOG = 256 << 10
TICK = 0.25
KILLED = (128 + signal.SIGKILL, 255)  # the codes of a container that was killed, or that its engine lost
BAD_COMMAND = re.compile(r"exec: |exec format|chdir|cwd|not a directory|argument list too long|environment var", re.I)
NO_EXEC = re.compile(r"(exec \S+|standard_init_linux.go:\d+): .*\s*")
NO_GPU_MEMORY = re.compile(r"CUDA.{0,20}out.of.memory|CU(BLAS|DNN)_STATUS_ALLOC_FAILED|OOM when allocating", re.I)
NO_ROOM = re.compile(r"No space left on device|File too large|File size limit exceeded")


@dataclass
class Record:
    """What is known of a run so far."""

    tail: bytearray = field(default_factory=bytearray)
    printed: int = 0
    seconds: float = 0
    peak_memory: int | None = None

    @property
    def log(self) -> str:
        cut = f"[The first {self.printed - MAX_LOG:,} bytes are left out.]\n" if self.printed > MAX_LOG else ""
        return cut + self.tail[-MAX_LOG:].decode(errors="replace").replace("\0", "")


def execute(api: Any, container: str, track: TrackSpec, record: Record, check: Callable[[], None]) -> None:
    """Run the container until it exits with 0, or raise. `check` is called as it runs, and raises to stop it."""
    with closing(api.attach(container, stream=True)) as output:
        _start(api, container)
        started = time.monotonic()
        ended: Future[int] = Future()
        threading.Thread(target=_follow, args=(api, container, output, record, ended), daemon=True).start()
        meter = threading.Timer(TICK, _meter, (api, container, record))
        meter.daemon = True
        meter.start()
        try:
            while not wait([ended], min(TICK, max(0, started + track.time_limit - time.monotonic()))).done:
                if time.monotonic() - started >= track.time_limit:
                    raise RunFailed(Failure.TIME_LIMIT, f"The container still ran after {track.time_limit:g} s.")
                check()
        finally:
            record.seconds = time.monotonic() - started
            meter.cancel()
    code = ended.result()
    record.seconds = min(record.seconds, track.time_limit)  # it ended in time, though we may have looked late
    # Even with code 0: a script may go on after the kernel has killed its detector, and would be scored on a part.
    out_of_memory = api.inspect_container(container)["State"]["OOMKilled"]
    events = _events(api, container) if code in KILLED and not out_of_memory else None
    if out_of_memory or "oom" in (events or ()):  # the engine may hear of it only after the exit
        detail = f"The container needed over {track.memory >> 20:,} MiB of memory, counting /tmp and /dev/shm."
        raise RunFailed(Failure.OUT_OF_MEMORY, detail)
    # An engine keeps its latest events in memory, so one that was restarted has not seen the container die.
    if events is not None and ("kill" in events or "die" not in events):
        raise Unavailable("The container engine was restarted during the run, or was told to kill the container.")
    if code:
        raise _explain(code, record.log, track)


def _start(api: Any, container: str) -> None:
    try:
        api.start(container)
    except APIError as error:
        if BAD_COMMAND.search(error.explanation or ""):
            raise RunFailed(Failure.CANNOT_START, f"The command cannot be started: {error.explanation}") from error
        raise


def _follow(api: Any, container: str, output: Iterator[bytes], record: Record, ended: "Future[int]") -> None:
    try:
        for chunk in output:
            record.printed += len(chunk)
            record.tail += chunk
            del record.tail[:-MAX_LOG]
        ended.set_result(api.wait(container, timeout=None)["StatusCode"])
    except Exception as error:
        ended.set_exception(error)


def _meter(api: Any, container: str, record: Record) -> None:
    """Record the peak memory, which the engine reports once a second. The file cache does not count."""
    with suppress(DockerException, OSError):
        for report in api.stats(container, decode=True):
            memory = report["memory_stats"]
            if "usage" not in memory:
                return
            cached = memory.get("stats", {}).get("inactive_file", 0)
            record.peak_memory = max(record.peak_memory or 0, memory["usage"] - cached)


def _events(api: Any, container: str) -> set[str]:
    events = api.events(since=1, until=f"{time.time() + TICK:.9f}", filters={"container": container}, decode=True)
    return {event["Action"] for event in events}


def _explain(code: int, log: str, track: TrackSpec) -> RunFailed:
    end = log[-8000:]
    if NO_GPU_MEMORY.search(end):
        return RunFailed(Failure.OUT_OF_GPU_MEMORY, "The GPU ran out of memory. Use smaller batches or tiles.")
    if code == 128 + signal.SIGXFSZ or NO_ROOM.search(end):
        return RunFailed(Failure.TOO_MUCH_OUTPUT, "The container ran out of room for its files.")
    if NO_EXEC.fullmatch(end):
        advice = "Check that a script starts with #!, names a program in the image, and has no Windows line ends."
        return RunFailed(Failure.CANNOT_START, f"The command cannot be started: {end.strip()}. {advice}")
    detail = f"The container exited with code {code}."
    if "Read-only file system" in end:
        detail += " It tried to write outside /output and /tmp, the only folders that are writable."
    elif re.search("Network is unreachable|failure in name resolution|offline mode", end, re.I):
        detail += " It tried to use the network, and has none. Put weights and packages in the image."
    return RunFailed(Failure.CRASHED, detail)
