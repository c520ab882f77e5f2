"""Real servers and workers as separate processes, and the command line against them."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from sqlalchemy import create_engine, text

from sequester.client import Client
from sequester.infra import broker, database
from sequester.infra.blobs import store
from sequester.infra.settings import settings
from tests.support.services import free_port

SEQUESTER = [sys.executable, "-m", "sequester"]


def eventually(condition, seconds=180):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


class Server:
    """One installation. Each keyword is a setting, such as `lease_seconds=2`."""

    def __init__(self, home, engine, **settings):
        self.home, self.port, self.processes = home, free_port(), []
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("SEQUESTER_")}
        self.env |= {f"SEQUESTER_{key.upper()}": str(value) for key, value in (settings | {"home": home}).items()}
        self.env |= {"DOCKER_HOST": engine, "XDG_CONFIG_HOME": str(home / "config")}
        home.mkdir(parents=True, exist_ok=True)
        self._admin = None

    def start(self, *arguments, **env):
        with (self.home / "processes.log").open("ab") as log:
            process = subprocess.Popen([*SEQUESTER, *arguments], env=self.env | env, stdout=log, stderr=log)
        self.processes.append(process)
        return process

    def serve(self, *arguments):
        process = self.start("serve", "--port", str(self.port), *arguments)
        client = Client(self.url)
        eventually(lambda: client.is_up() or process.poll() is not None)
        assert process.poll() is None, self.log
        return process

    def worker(self, queue="all", **env):
        """With S3, each has a home of its own."""
        if "SEQUESTER_STORE_URL" in self.env:
            env.setdefault("SEQUESTER_HOME", str(self.home / f"worker-{len(self.processes)}"))
        return self.start("worker", "--queue", queue, **env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            process.wait(60)

    @property
    def log(self):
        return (self.home / "processes.log").read_text(errors="replace")

    def run(self, *arguments, token=None, **options):
        """The finished command, whatever its exit status."""
        env = self.env | {"SEQUESTER_URL": self.url, "SEQUESTER_TOKEN": token or ""}
        command = [*SEQUESTER, *map(str, arguments)]
        options.setdefault("input", "")
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=400, **options)

    def json(self, *arguments, token=None):
        done = self.run(*arguments, "--json", token=token)
        assert done.returncode == 0, f"{done.stderr}\n{self.log[-3000:]}"
        return json.loads(done.stdout)

    def client(self, token=None):
        client = Client(self.url, token)
        client.token = token
        return client

    def new_admin(self, email):
        return self.client(self.json("admin", "create", email)["token"])

    @property
    def admin(self):
        self._admin = self._admin or self.new_admin("organizer@example.org")
        return self._admin

    def sql(self, statement, **values):
        database = create_engine(self.env.get("SEQUESTER_DATABASE_URL") or f"sqlite:///{self.home}/sequester.db")
        try:
            with database.begin() as connection:
                result = connection.execute(text(statement), values)
                return result.all() if result.returns_rows else None
        finally:
            database.dispose()


@contextmanager
def inside(env):
    """This process becomes part of the installation with these SEQUESTER_ variables."""

    def forget():
        for cached in (settings, store, database.engine, broker.celery):
            cached.cache_clear()

    with pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            if name.startswith("SEQUESTER_"):
                patch.setenv(name, str(value))
        patch.setattr(broker, "wake", lambda _: None)  # it sends later, by when the settings may be gone
        forget()
        try:
            yield
        finally:
            database.engine().dispose()
            forget()


@contextmanager
def separate(home, engine, postgres, redis, **settings):
    with Server(home, engine, database_url=postgres.create_database(), broker_url=redis.url, **settings) as server:
        server.serve("--no-workers")
        server.worker("light")
        server.worker("heavy")
        yield server


@pytest.fixture(scope="session")
def server(tmp_path_factory, engine):
    """The embedded default. Tests share it, each with a challenge of its own."""
    with Server(tmp_path_factory.mktemp("embedded"), engine) as server:
        server.serve()
        yield server


@pytest.fixture(scope="session")
def production(tmp_path_factory, engine, postgres, redis, s3):
    """PostgreSQL, Redis and S3. The API and each worker are started apart, and share no folder."""
    with separate(tmp_path_factory.mktemp("production"), engine, postgres, redis, **s3.create_store()) as server:
        yield server


@pytest.fixture(params=["server", "production"])
def either(request):
    return request.getfixturevalue(request.param)
