"""Celery, which only wakes workers. A message names just a queue, so losing or repeating one is harmless."""

import logging
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES, filesystem
from kombu.utils.json import dumps

from sequester.infra.settings import settings

WAKE = "sequester.wake"

log = logging.getLogger(__name__)
_sender = ThreadPoolExecutor(1, "wake")
_unsent: set[str] = set()


class FolderChannel(filesystem.Channel):  # type: ignore[misc]
    def _put(self, queue: str, payload: Any, **_: Any) -> None:
        # Kombu writes in place, and its reader exits on a half-written file.
        draft = Path(self.data_folder_out, f"{uuid.uuid4().hex}.draft")
        draft.write_text(dumps(payload))
        draft.rename(draft.with_suffix(f".{queue}.msg"))


class FolderTransport(filesystem.Transport):  # type: ignore[misc]
    Channel = FolderChannel


TRANSPORT_ALIASES["folder"] = f"{__name__}:FolderTransport"


@cache
def celery() -> Celery:
    app = Celery("sequester", set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if url := settings().broker_url:
        app.conf.update(broker_url=url, broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 10})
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


def consume(queues: Sequence[str], name: str, on_wake: Callable[[], None]) -> None:
    """Until SIGINT or SIGTERM. Solo is the pool that keeps models loaded and may start CUDA."""
    app = celery()

    def woken() -> None:
        on_wake()

    app.task(name=WAKE)(woken)
    wake(queues)
    app.WorkController(
        queues=list(queues),
        hostname=name,
        pool_cls="solo",
        concurrency=1,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def wake(queues: Iterable[str]) -> None:
    """Returns at once: a broker that is down must not hold up a request."""
    for queue in set(queues) - _unsent:
        _unsent.add(queue)
        _sender.submit(_send, queue)


def _send(queue: str) -> None:
    _unsent.discard(queue)
    try:
        celery().send_task(WAKE, queue=queue)
    except Exception as error:
        log.warning("Could not wake the %s queue, and will try again: %s", queue, error)
