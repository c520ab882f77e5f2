"""Reading boards from the embedded server: against a bare FastAPI route, and against itself while it is busy."""

import asyncio
import multiprocessing
import os
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import quantiles

import httpx
import uvicorn
from fastapi import FastAPI, Response

from benchmarks.harness import Row, medians
from sequester.client import Client
from sequester.infra.http import API
from tests.support.boards import crowded, path_of
from tests.support.challenges import Small
from tests.support.datasets import noise, write
from tests.support.judging import darknet_table
from tests.support.servers import Server, eventually

ENTRIES = {260: 2000, 2600: 400}  # and the reads of each in one round
READERS = 16
ROUNDS = 5
UPLOAD = 2 << 30
JUDGED_IMAGES = 400
SPAWN = multiprocessing.get_context("spawn")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, Server(Path(name, "home"), f"unix://{name}/no-engine") as server:
        server.serve()
        paths = {}
        for entries, reads in ENTRIES.items():
            crowded(small := Small(server, Path(name, str(entries))), entries)
            paths[entries] = f"{API}{path_of(small.detect)}/leaderboard"
            yield _against_bare(server, paths[entries], entries, reads)
        with _bare(server, paths[min(paths)]) as bare:
            yield from _while_busy(Small(server, Path(name, "busy")), paths[min(paths)], bare)


def _against_bare(server: Server, path: str, entries: int, reads: int) -> Row:
    with _bare(server, path) as bare:
        ours, theirs = medians(ROUNDS, lambda: _read(server.port, path, reads), lambda: _read(bare, path, reads))
    work = f"{reads:,} reads of a board of {entries:,} entries, {READERS} at a time"
    return Row(work, "a bare FastAPI route with the same bytes", ours, theirs, 0.5)


@contextmanager
def _bare(server: Server, path: str) -> Iterator[int]:
    """Start another process that serves only this board's bytes, and yield its port."""
    body = httpx.get(server.url + path).content
    with socket.create_server(("127.0.0.1", 0)) as listener, _process(_serve_bare, listener, path, body):
        _read(port := listener.getsockname()[1], path, 1, 1)
        yield port


def _serve_bare(listener: socket.socket, path: str, body: bytes) -> None:
    app = FastAPI()

    @app.get(path)
    async def board() -> Response:
        return Response(body, media_type="application/json")

    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


def _while_busy(small: Small, path: str, bare: int) -> Iterator[Row]:
    """Time reads during an upload and judging. The bare route shows what sharing the cores costs by itself."""
    server = small.server
    ports = {"a board": server.port, "the bare route": bare}
    idle = {what: _read(port, path, 2000, readers=1) for what, port in ports.items()}
    frames = {f"frames/{n}.png": noise(n, (1080, 720)) for n in range(JUDGED_IMAGES)}
    write(small.folder, frames | {"boxes/0.txt": "cat 1 1 90 90"})
    with (small.folder / "upload").open("wb") as file:
        file.writelines(os.urandom(1 << 20) for _ in range(UPLOAD >> 20))

    def judging() -> bool:
        return any(each["status"] == "judging" for each in server.admin.submissions(small.restore, baselines=True))

    busy: dict[str, list[float]] = {what: [] for what in ports}
    start = SPAWN.Event()
    with _process(_upload, start, server.url, server.admin.token, small.slug, small.folder / "upload") as uploader:
        small.apply(
            wait=False,
            dataset={"format": "boxes", "images": "frames", "truth": "boxes", "reference": None, "unlabelled": "empty"},
            judges={"yolo": {key: str(value) for key, value in darknet_table(small.folder).items()}},
            tracks={"detect": None, "restore": {"protocol": "ug2-2019-detection", "judges": ["yolo"]}},
        )
        eventually(judging, 600)
        start.set()
        while uploader.is_alive() and judging():
            for what, port in ports.items():
                busy[what] += _read(port, path, 50, readers=1)
    for what, reads in busy.items():
        if len(reads) < 100:
            raise RuntimeError("the judge and the upload overlapped too briefly for a 99th percentile")
        ours, theirs = (quantiles(times, n=100)[-1] for times in (reads, idle[what]))
        work = f"p99 of {len(reads):,} reads of {what} during a {UPLOAD / 2**30:.2g} GB upload and a running judge"
        yield Row(work, "the same reads when idle", ours, theirs, 1 / 5)


def _upload(start: Event, url: str, token: str, challenge: str, file: Path) -> None:
    start.wait()
    Client(url, token).uploader(challenge).upload(file, key="0" * 64)  # a key, so that it starts without hashing


@contextmanager
def _process(*call: object) -> Iterator[multiprocessing.Process]:
    process = SPAWN.Process(target=call[0], args=call[1:])
    process.start()
    try:
        yield process
    finally:
        process.terminate()
        process.join()


def _read(port: int, path: str, reads: int, readers: int = READERS) -> list[float]:
    """Return each read's seconds. This writes HTTP itself, since a full client costs more than the timed route."""

    async def reader() -> list[float]:
        incoming, outgoing = await asyncio.open_connection("127.0.0.1", port, limit=1 << 24)
        times = []
        for _ in range(reads // readers):
            start = time.perf_counter()
            outgoing.write(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
            head = await incoming.readuntil(b"\r\n\r\n")
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(head.decode())
            await incoming.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            times.append(time.perf_counter() - start)
        outgoing.close()
        return times

    async def together() -> list[float]:
        return [each for times in await asyncio.gather(*(reader() for _ in range(readers))) for each in times]

    return asyncio.run(together())
