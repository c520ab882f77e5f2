"""What `sequester doctor` tries. A check says what it saw, or raises."""

import secrets
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kombu.exceptions import OperationalError
from sqlalchemy.orm import Session

from sequester.errors import Outage, Refusal, Unavailable
from sequester.infra import mail, workers
from sequester.infra.blobs import disk_is_low, free_disk, store
from sequester.infra.broker import celery
from sequester.infra.database import reached
from sequester.infra.schema import known_revisions, revision_of
from sequester.infra.settings import settings
from sequester.storage.store import Store
from sequester_worker import gpus
from sequester_worker.gpus import chosen_device
from sequester_worker.readiness import configured_host
from sequester_worker.sandbox.engine import find_engine
from sequester_worker.sandbox.host import Host
from sequester_worker.sandbox.proof import count_gpus, prove


def chosen(only: list[str] | None, device: str) -> dict[str, Callable[[], str]]:
    usual: dict[str, Callable[[], str]] = {
        "sandbox": _sandbox,
        "database": _database,
        "broker": _broker,
        "store": _store,
        "disk": _disk,
        "mail": mail.check,
        "gpu": lambda: _gpu(device),
    }
    known = usual | {"worker": _worker}  # a worker's health check, and no fault on other hosts
    if unknown := [name for name in only or [] if name not in known]:
        raise Refusal(f"--only {unknown[0]}: write one of {', '.join(known)}.")
    return {name: known[name] for name in only or usual}


def outcome(check: Callable[[], str]) -> dict[str, object]:
    try:
        return {"ok": True, "detail": check()}
    except (Refusal, Outage) as refusal:
        return {"ok": False, "detail": str(refusal)}
    except Exception as error:  # the operator is the one person who can use its text
        return {"ok": False, "detail": f"{type(error).__name__}: {error}"}


@contextmanager
def _probing(device: str) -> Iterator[tuple[Host, Store]]:
    """Give a host and a temporary store, so that the sandbox can be tested even while S3 is down."""
    with find_engine(settings().folder("engine")) as engine, tempfile.TemporaryDirectory() as scratch:
        yield configured_host(engine, device), Store(Path(scratch))


def _sandbox() -> str:
    with _probing("cpu") as (host, scratch):
        prove(host, scratch)
    return "A probe container had no network, no privileges and a read-only root, and saw its input."


def _database() -> str:
    with reached() as connection:
        found, known, kind = revision_of(connection), known_revisions(connection), connection.dialect.name
    if found is None:
        return f"{kind} answers, and is empty. The server sets it up when it starts."
    if found != known[0]:
        advice = "Run `sequester migrate`." if found in known else "Upgrade Sequester on this host."
        raise Unavailable(f"The database has schema {found}, and this version needs {known[0]}. {advice}")
    return f"{kind} answers, and has every migration."


def _broker() -> str:
    with celery().connection_for_write() as connection:
        try:
            connection.ensure_connection(max_retries=0)
        except OperationalError as error:
            raise Unavailable(f"Cannot reach the broker: {error} Start it, or check SEQUESTER_BROKER_URL.") from error
        with connection.SimpleQueue(f"doctor-{secrets.token_hex(8)}") as queue:
            queue.put("ping")
            queue.get(timeout=10).ack()
            queue.queue.delete()
        return f"A message went through {connection.transport_cls} and came back."


def _store() -> str:
    content = secrets.token_bytes(1024)
    blob = store().put(content)
    try:
        if settings().store_url:
            store().path(blob).unlink()  # the cached copy
        if store().path(blob).read_bytes() != content:
            raise Unavailable("The store gave back other bytes than it was given. Check its disk.")
    finally:
        store().remove(blob)
    return f"A blob was written to {settings().store_url or store().folder}, read and removed."


def _disk() -> str:
    found = f"The disk of {settings().folder()} has {free_disk() / 2**30:,.1f} GiB free"
    if disk_is_low():
        raise Unavailable(f"{found}, under the reserve of {settings().disk_reserve.human_readable()}. Free some space.")
    return f"{found}."


def _gpu(asked: str) -> str:
    if (device := chosen_device(asked)) == "cpu":
        if asked == "auto" and Path("/dev/nvidiactl").exists():
            raise Unavailable("There is an NVIDIA driver, but PyTorch sees no GPU. Install a CUDA build that fits it.")
        return "None is in use, so this host takes no jobs of GPU tracks."
    import torch

    torch.ones(1, device=device).add(1).item()  # fails where the build has no kernels for this GPU
    with _probing(device) as (host, scratch):
        if (seen := count_gpus(host, scratch)) != 1:
            raise Unavailable(f"A container that is given one GPU sees {seen}. Check the NVIDIA Container Toolkit.")
    return f"PyTorch computes on it, and a container sees it alone: {gpus.describe(device)}."


def _worker() -> str:
    with reached() as connection:
        here = [one for one in workers.alive(Session(connection)) if one.name.rsplit("-", 2)[0] == socket.gethostname()]
    if not here:
        raise Unavailable("No worker of this host has been heard from lately. Look at its log.")
    if reason := next(filter(None, (one.no_engine or one.paused for one in here)), None):
        raise Unavailable(reason)
    return f"Up: {', '.join(one.name for one in here)}."
