"""Resubmitting a large image with 1 MB changed, until its container starts.

One engine is the team's, the worker's and the baseline's, and it has the unchanged layers for each of them.
The run keeps several copies of the image on disk.
"""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median

import httpx

from benchmarks.harness import Row
from sequester.containers.build import write_archive, write_layer
from sequester.containers.parts import Part
from sequester_worker.sandbox.connection import connect
from sequester_worker.sandbox.engine import private_engine
from tests.support.challenges import Small, detector
from tests.support.images import busybox
from tests.support.relay import Relay
from tests.support.servers import Server

MB = 10**6
MOST_SENT = 5 * MB
ROUNDS = 3


def rows(megabytes: int = 2000) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with private_engine(folder / "engine") as engine, Server(folder / "home", engine) as server:
            server.serve()
            with Relay.inside(engine, server.port) as relay:
                yield _race(Small(server, folder), engine, relay, megabytes)


def _race(small: Small, engine: str, relay: Relay, megabytes: int) -> Row:
    team, folder = small.apply(tracks={"restore": None}).team(), small.folder
    host = f"127.0.0.1:{small.server.port}"
    name, weights = f"{host}/{small.slug}/model:latest", _weights(folder, megabytes)

    def docker(*arguments: str | Path, stdin: bytes = b"") -> None:
        command = ["docker", "--host", engine, "--config", folder / "docker", *arguments]
        subprocess.run(command, input=stdin, check=True, capture_output=True)

    def upload_and_load() -> None:
        _upload(folder / "image.tar", folder / "uploaded.tar")
        docker("load", "--input", folder / "uploaded.tar")
        docker("run", "--rm", "--network", "none", "--tmpfs", "/output", name)

    def push_and_submit() -> None:
        docker("push", name)
        sent = team.submit(small.detect, name="a", external_data="none", image=team.send_image(small.slug, name))
        if (done := team.wait(sent["id"]))["status"] != "scored":
            raise RuntimeError(f"it was not scored: {done}")

    docker("login", host, "--username", "team", "--password-stdin", stdin=team.token.encode())
    rounds = []
    for _ in range(1 + ROUNDS):
        code = {"/app/run.sh": detector().encode(), "/app/changed": os.urandom(MB)}
        write_archive(folder / "image.tar", layers=[busybox(), weights, code], command=["sh", "/app/run.sh"], tag=name)
        relay.sent = 0
        rounds.append((_until_start(engine, upload_and_load), _until_start(engine, push_and_submit), relay.sent))
    theirs, ours, sent = zip(*rounds[1:], strict=True)  # the first round sends everything
    if max(sent) >= MOST_SENT:
        raise RuntimeError(f"a push sent {max(sent):,} bytes")
    work = f"Resubmitting {megabytes / 1000:g} GB with 1 MB changed, until it starts ({max(sent) / MB:.2f} MB sent)"
    return Row(work, "uploading the archive and `docker load`", median(ours), median(theirs), 10)


def _weights(folder: Path, megabytes: int) -> Path:
    with (file := folder / "weights").open("wb") as weights:
        weights.writelines(os.urandom(MB) for _ in range(megabytes))
    layer = write_layer(folder / "weights.tar", {"/weights": file})
    file.unlink()
    return layer


def _until_start(engine: str, work: Callable[[], None]) -> float:
    """Return the seconds until the first container starts, by the engine's own record."""
    began = time.time()
    work()
    events = connect(engine).api.events(began, time.time(), filters={"event": "start"}, decode=True)
    return float(min(event["timeNano"] for event in events) / 1e9 - began)


def _upload(source: Path, target: Path) -> None:
    """Upload a file over loopback, to a server that does nothing but write the bytes."""

    class Receiver(BaseHTTPRequestHandler):
        def do_PUT(self) -> None:
            left = int(self.headers["Content-Length"])
            with target.open("wb") as file:
                while left:
                    left -= file.write(self.rfile.read(min(left, 1 << 20)))
            self.send_response_only(204)
            self.end_headers()

    part = Part.whole(source)
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url, headers = f"http://127.0.0.1:{server.server_port}", {"Content-Length": str(part.size)}
        httpx.put(url, content=part.chunks(), headers=headers, timeout=600, verify=False).raise_for_status()
