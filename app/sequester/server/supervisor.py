"""Runs the API with its own workers, and restarts a worker that dies."""

import logging
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import uvicorn

from sequester.errors import Refusal
from sequester.infra.migrate import migrate
from sequester.server.app import create_app

STOP_SECONDS = 30

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise Refusal(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from error


def serve(listener: socket.socket, workers: Sequence[Sequence[str]]) -> None:
    """`workers` holds the arguments of `sequester worker` for each. Returns after SIGINT or SIGTERM."""
    migrate()
    with ExitStack() as stack:
        for arguments in workers:
            stack.enter_context(
                _kept_running([sys.executable, "-m", "sequester", "worker", "--supervised", *arguments])
            )
        config = uvicorn.Config(create_app(), log_config=None, access_log=False, timeout_graceful_shutdown=3)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


@contextmanager
def _kept_running(command: list[str]) -> Iterator[None]:
    """The child stops when its stdin closes, which also happens if this process is killed."""
    stopping = threading.Event()

    def keep() -> None:
        while not stopping.is_set():
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stderr, start_new_session=True) as child:
                while not stopping.wait(1) and child.poll() is None:
                    pass
            if not stopping.is_set():
                log.warning("A worker exited with status %s. Starting another.", child.returncode)

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join(STOP_SECONDS)
