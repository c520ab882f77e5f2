"""Runs the API with its own workers and its regular cleanup, and restarts a worker that dies."""

import logging
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import uvicorn
from sqlalchemy.exc import SQLAlchemyError

from sequester.errors import Outage, Refusal
from sequester.features.accounts import browser
from sequester.features.operations.cleanup import service as cleanup
from sequester.infra import blobs
from sequester.infra.migrate import migrate
from sequester.infra.settings import settings
from sequester.server.app import create_app

STOP_SECONDS = 30
TIDY_SECONDS = 60
# A request is lost if it meets the closing of an idle connection, so the other end must close first. httpx does after
# 5 seconds, as uvicorn would, nginx after 60 and Caddy after 120.
IDLE_SECONDS = 130

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise Refusal(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from error


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return browser.socket_url("localhost" if host in ("0.0.0.0", "::") else host, port)


def serve(listener: socket.socket, workers: Sequence[Sequence[str]]) -> None:
    """Serve until SIGINT or SIGTERM. `workers` holds the arguments of `sequester worker` for each worker."""
    migrate()
    app = create_app(url_of(listener))
    with _in_background(_keep_clean, _keep_tidy, *(partial(_keep_working, arguments) for arguments in workers)):
        config = uvicorn.Config(
            app, log_config=None, access_log=False, timeout_keep_alive=IDLE_SECONDS, timeout_graceful_shutdown=3
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


@contextmanager
def _in_background(*loops: Callable[[threading.Event], None]) -> Iterator[None]:
    stopping = threading.Event()
    threads = [threading.Thread(target=loop, args=(stopping,), daemon=True) for loop in loops]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in threads:
            thread.join(deadline - time.monotonic())


def _keep_working(arguments: Sequence[str], stopping: threading.Event) -> None:
    while not stopping.is_set():
        status = _run(["worker", *arguments], stopping)
        if not stopping.wait(1):
            log.warning("A worker exited with status %s. Starting another.", status)


def _keep_clean(stopping: threading.Event) -> None:
    """Run the cleanup regularly on the API's machine, which has the uploads.

    In its own process, it slows no request.
    """
    try:
        cleanup.enrol()
    except (Outage, SQLAlchemyError) as error:
        log.warning("Could not mark the store as in use, which the first cleanup will do: %s", error)
    while not stopping.wait(settings().clean_seconds):
        if status := _run(["clean"], stopping):
            log.warning("The cleanup exited with status %s.", status)


def _keep_tidy(stopping: threading.Event) -> None:
    while not stopping.wait(TIDY_SECONDS):
        try:
            blobs.tidy(urgent=blobs.disk_is_low())
        except OSError as error:
            log.warning("Could not tidy the store's folder: %s", error)


def _run(arguments: Sequence[str], stopping: threading.Event) -> int:
    """Run a `sequester` command. It stops when its stdin closes, which also happens if this process is killed."""
    command = [sys.executable, "-m", "sequester", *arguments, "--supervised"]
    # Its own group, away from the terminal's Ctrl-C. In its own session, its priority would not count against ours.
    try:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stderr, process_group=0) as child:
            while not stopping.wait(0.2) and child.poll() is None:
                pass
    except OSError as error:
        log.warning("Could not start `sequester %s`: %s", arguments[0], error)
        return 1
    return child.returncode
