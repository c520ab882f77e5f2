import json
import secrets
import tempfile
from contextlib import ExitStack

import pytest

from sequester_worker.sandbox.connection import connect
from sequester_worker.sandbox.stage import LABEL
from tests.support.challenges import Small, detector, when_hidden
from tests.support.proxy import Proxy
from tests.support.servers import Server, eventually
from tests.support.services import Postgres, Redis, free_port

GATED = when_hidden(f"until [ -e /tmp/go ]; do sleep 0.1; done; {detector()}", detector())


class Site:
    """An installation whose parts may be broken, with at most one submission under way."""

    def __init__(self, stack, home, engine, s3):
        self.postgres, self.redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        socket = f"{stack.enter_context(tempfile.TemporaryDirectory(dir='/tmp'))}/engine"
        self.engine = stack.enter_context(Proxy(socket, engine.removeprefix("unix://")))
        self.s3 = stack.enter_context(Proxy(("127.0.0.1", port := free_port()), ("127.0.0.1", s3.port)))
        self.api = connect(engine).api
        places = {"database_url": self.postgres.create_database(), "broker_url": self.redis.url, **s3.create_store()}
        quick = {"lease_seconds": 3, "max_attempts": 2, "log_format": "json"}
        self.server = stack.enter_context(Server(home, f"unix://{socket}", **places, **quick))
        self.server.env["SEQUESTER_STORE_ENDPOINT"] = f"http://127.0.0.1:{port}"
        self.workers = []
        self.server.serve("--no-workers")
        self.start_worker()
        self.small = Small(self.server, home / "challenge")
        self.small.tables["tracks"]["gpu"] = self.small.tables["tracks"]["detect"] | {"gpu": True}
        self.small.tables["tracks"]["large"] = self.small.tables["tracks"]["detect"] | {"cpus": 1000}
        self.small.apply()

    def start_worker(self, **settings):
        self.workers.append(self.server.worker(**{f"SEQUESTER_{k.upper()}": str(v) for k, v in settings.items()}))
        return self.workers[-1]

    def stop_workers(self):
        for worker in self.workers:
            worker.terminate()
        while self.workers:
            self.workers.pop().wait(60)

    def ready(self):
        if not self.workers:
            self.start_worker()
        eventually(lambda: self.state().get("paused", "") is None and not self.state()["no_engine"])

    def state(self):
        """Of the newest worker."""
        own = [each for each in self.server.admin.get("/workers") if f"-{self.workers[-1].pid}-" in each["name"]]
        return own[0] if own else {}

    def send(self, script=None, track="detect"):
        self.team, self.phase = self.small.team(secrets.token_hex(4)), f"{self.small.slug}/{track}/test"
        self.quota = self.team.quota(self.phase)
        self.id = self.small.send(self.team, self.phase, f"{script or detector()} # {secrets.token_hex(4)}")["id"]

    def send_gated(self):
        """Returns once it runs on the secret images, which it does until `open_gate`."""
        self.send(GATED)
        eventually(lambda: self.view()["status"] == "running" and self.containers())

    def containers(self, **options):
        found = self.api.containers(filters={"label": LABEL}, **options)
        return [each["Id"] for each in found if each["Labels"][LABEL].startswith(str(self.server.home))]

    def open_gate(self, but=()):
        job = "SELECT 1 FROM jobs WHERE kind = 'run' AND worker IS NOT NULL"
        (container,) = eventually(
            lambda: self.server.sql(job) and self.state()["busy"] and set(self.containers()) - set(but)
        )
        self.api.exec_start(self.api.exec_create(container, ["touch", "/tmp/go"]))

    def view(self):
        return self.team.submission(self.id)

    def reason(self):
        return (self.view()["waiting"] or {}).get("reason") or ""

    def left(self):
        return [*self.containers(all=True), *self.server.home.glob("*/work/runs/*")]

    def logged(self, message):
        lines = [json.loads(line) for line in self.server.log.splitlines() if line.startswith("{")]
        return [line for line in lines if line["message"].startswith(message) and line.get("submission_id") == self.id]

    def ends(self, failure=None):
        """Checks all that must hold at the end. Returns the attempts that each kind of job used."""
        eventually(lambda: self.view()["status"] in ("scored", "failed"))
        assert self.view()["failure"] == failure, self.server.log[-3000:]
        scored = int(failure is None)
        for rows in ("scores WHERE", "runs WHERE NOT sample AND"):
            assert self.server.sql(f"SELECT count(*) FROM {rows} submission_id = {self.id}") == [(scored,)]
        left = self.team.quota(self.phase)
        assert left["submissions_left"] == self.quota["submissions_left"] - scored
        assert left["failures_left"] == self.quota["failures_left"]
        eventually(lambda: not self.left())
        return {line["kind"]: line["attempt"] for line in self.logged("Finished a job")}


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory, engine, s3):
    with ExitStack() as stack:
        yield Site(stack, tmp_path_factory.mktemp("site"), engine, s3)


@pytest.fixture
def site(shared_site):
    """With one worker that is ready."""
    shared_site.ready()
    yield shared_site
    for service in (shared_site.postgres, shared_site.redis):
        service.start()
    for proxy in (shared_site.engine, shared_site.s3):
        proxy.mend()
    shared_site.server.sql("DELETE FROM jobs")
    if [worker.poll() for worker in shared_site.workers] != [None]:
        shared_site.stop_workers()
