"""Celery, which only wakes workers. A message names just a queue, so losing or repeating one is harmless."""

import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import Empty
from typing import Any

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES, filesystem
from kombu.utils.json import dumps, loads

from sequester.infra.settings import settings

WAKE = "sequester.wake"

log = logging.getLogger(__name__)
_sender = ThreadPoolExecutor(1, "wake")
_unsent: set[str] = set()


class FolderChannel(filesystem.Channel):  # type: ignore[misc]
    do_restore = False

    def _put(self, queue: str, payload: Any, **_: Any) -> None:
        # Kombu writes in place, and its reader exits on a half-written file.
        draft = Path(self.data_folder_out, f"{uuid.uuid4().hex}.draft")
        draft.write_text(dumps(payload))
        draft.rename(draft.with_suffix(f".{queue}.msg"))

    def _get(self, queue: str) -> Any:
        # Kombu first moves the file to /tmp. Across file systems that is a copy, which two readers can spoil.
        for name in os.listdir(self.data_folder_in):  # noqa: PTH208  (200 times a second)
            if name.endswith(f".{queue}.msg"):
                with suppress(FileNotFoundError, ValueError):  # taken, or emptied by a power cut
                    content = (file := Path(self.data_folder_in, name)).read_bytes()
                    file.unlink()
                    return loads(content)
        raise Empty


class FolderTransport(filesystem.Transport):  # type: ignore[misc]
    Channel = FolderChannel


TRANSPORT_ALIASES["folder"] = f"{__name__}:FolderTransport"


@cache
def celery() -> Celery:
    app = Celery("sequester", set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        # No limit: the solo pool takes one message at a time anyway. Under a limit, a message that Redis
        # was not there to acknowledge holds its place for good, and the worker never hears another.
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if url := settings().broker_url:
        # `max_retries` is for sending. Without it, each message would wait for a Redis that is down.
        patience = {"socket_connect_timeout": 2, "socket_timeout": 10, "max_retries": 0}
        app.conf.update(broker_url=url, broker_transport_options=patience)
    else:
        messages = str(settings().folder("broker/messages"))
        options = {
            "data_folder_in": messages,
            "data_folder_out": messages,
            "control_folder": str(settings().folder("broker/control")),
            "polling_interval": 0.005,
        }
        app.conf.update(broker_url="folder://localhost", broker_transport_options=options)
    return app


def listen(queues: Sequence[str], name: str, on_wake: Callable[[], None]) -> None:
    """Call `on_wake` for each message, from a thread that takes no other message meanwhile.

    Celery blocks while its broker is away, and ends on an error that it does not know. Neither may stop a worker.
    """
    app = celery()

    def woken() -> None:
        on_wake()

    def consume() -> None:
        alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
        while True:
            try:
                app.WorkController(queues=list(queues), hostname=name, pool_cls="solo", concurrency=1, **alone).start()
            except Exception as error:
                log.warning("Cannot listen to the broker, so jobs start a little later: %s", error)
            time.sleep(5)

    app.task(name=WAKE)(woken)
    threading.Thread(target=consume, name="broker", daemon=True).start()


def wake(queues: Iterable[str]) -> None:
    """Wake the workers of these queues without waiting, so that a broker that is down holds up no request."""
    for queue in set(queues) - _unsent:
        _unsent.add(queue)
        _sender.submit(_send, queue)


def _send(queue: str) -> None:
    _unsent.discard(queue)
    try:
        celery().send_task(WAKE, queue=queue)
    except Exception as error:
        log.warning("Could not wake the %s queue, and will try again: %s", queue, error)
