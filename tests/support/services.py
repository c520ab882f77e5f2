"""A private PostgreSQL, Redis and S3 server, as fixtures or as `with Postgres() as postgres:` in a script."""

import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psycopg
import pytest
from redis import Redis as RedisClient
from redis import RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support import unavailable

START_SECONDS = 120


def program(name, package):
    debian_postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    folders = [*os.get_exec_path(), *debian_postgres, Path(sys.prefix, "conda/bin")]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return found or unavailable(f"{name} is not installed ({package})")


def free_port():
    """Stays this process's own while its service is yet to start, or is down.

    Outgoing connections use higher ports, and other test processes see the claim.
    """
    while True:
        port, claim = 20_000 + secrets.randbelow(12_000), socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0sequester-port-{port}")
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
        else:
            claim.detach()
            return port


class Service:
    crash_signal = signal.SIGKILL

    def __init__(self):
        self.port = free_port()
        self.password = secrets.token_hex(16)
        self.process = None
        self.account = {}

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"sequester-{type(self).__name__.lower()}-"))
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        """Returns once the service answers, on the same address every time. Does nothing if it is running."""
        if self.process:
            return
        log = self.folder / "log"
        with log.open("ab") as file:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=file, stderr=file, **self.account)
        deadline = time.monotonic() + START_SECONDS
        while not self.answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()}")
            time.sleep(0.02)

    def kill(self):
        """As a crash would: connections drop and nothing is saved on the way out."""
        if self.process:
            self.process.send_signal(self.crash_signal)
            self.process.wait()
            self.process = None


class Postgres(Service):
    # PostgreSQL's immediate stop. SIGKILL would leave its backends running.
    crash_signal = signal.SIGQUIT

    def prepare(self):
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # which PostgreSQL refuses to be
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, self.folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = "-D data -U sequester --pwfile password --auth password --encoding UTF8 --locale C --no-sync"
        command = [program("initdb", "Debian package postgresql"), *options.split()]
        subprocess.run(command, cwd=self.folder, stdout=subprocess.DEVNULL, check=True, **self.account)

    def command(self):
        settings = ["--listen_addresses=127.0.0.1", f"--port={self.port}", "--unix_socket_directories=", "--fsync=off"]
        return [program("postgres", "Debian package postgresql"), "-D", "data", *settings, "--max_connections=300"]

    def answers(self):
        try:
            self._connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def create_database(self):
        name = f"test_{secrets.token_hex(6)}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://{self._address(name)}"

    def _address(self, database):
        return f"sequester:{self.password}@127.0.0.1:{self.port}/{database}"

    def _connect(self):
        return psycopg.connect(f"postgresql://{self._address('postgres')}", autocommit=True, connect_timeout=10)


class Redis(Service):
    """Keeps nothing on disk, so it comes back empty after `kill`."""

    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def command(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", self.password, "--save", ""]
        return [program("redis-server", "Debian package redis-server"), *options]

    def answers(self):
        try:
            with RedisClient.from_url(self.url, socket_timeout=10, retry=Retry(NoBackoff(), 0)) as client:
                return client.ping()
        except RedisError:
            return False


class S3(Service):
    """SeaweedFS, on loopback, with one bucket."""

    bucket = "sequester"

    def prepare(self):
        keys = [{"accessKey": "sequester", "secretKey": self.password}]
        identity = {"name": "sequester", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.ports = {"s3.port": self.port}
        for name in ("s3.port.grpc", *(f"{p}.port{g}" for p in ("master", "volume", "filer") for g in ("", ".grpc"))):
            self.ports[name] = free_port()

    def command(self):
        options = self.ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": self.folder,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 32,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": self.folder / "filer.sock",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.config": self.folder / "s3.json",
            "s3.port.iceberg": 0,
        }
        weed = program("weed", "conda-forge package seaweedfs")
        return [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]

    def answers(self):
        """Once a write works, which is some time after it listens."""
        filer = f"http://127.0.0.1:{self.ports['filer.port']}"
        try:
            with httpx.Client(trust_env=False, timeout=10) as client:
                client.get(self.endpoint)
                return client.put(f"{filer}/buckets/{self.bucket}/ready", content=bytes(4096)).is_success
        except httpx.TransportError:
            return False

    @property
    def endpoint(self):
        return f"http://127.0.0.1:{self.port}"

    def create_store(self):
        """The settings for a new, empty prefix."""
        return {
            "store_url": f"s3://{self.bucket}/{secrets.token_hex(6)}",
            "store_endpoint": self.endpoint,
            "store_access_key": "sequester",
            "store_secret_key": self.password,
        }


@pytest.fixture(scope="session")
def s3():
    with S3() as service:
        yield service


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as service:
        yield service


@pytest.fixture(scope="session")
def redis():
    with Redis() as service:
        yield service
