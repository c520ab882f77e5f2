import json
import logging
import os
import signal
import time
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from sequester.infra.logs import Formatter
from sequester_worker.sandbox.connection import connect
from tests.support.challenges import Small, detector, when_hidden
from tests.support.servers import Server, eventually, inside
from tests.support.services import free_port

TOKEN = "for-prometheus"


@pytest.fixture(scope="module")
def watched(tmp_path_factory, engine):
    options = {"metrics_token": TOKEN, "log_format": "json", "lease_seconds": 4, "clean_seconds": 5, "images_budget": 0}
    with Server(tmp_path_factory.mktemp("watched"), engine, **options) as server:
        server.serve()
        yield server


def scrape(server, token=TOKEN, **headers):
    return httpx.get(f"{server.url}/metrics", headers={"Authorization": f"Bearer {token}"} | headers)


def worker_pids(server):
    return {int(worker["name"].split("-")[-2]) for worker in server.admin.get("/workers")}


def test_metrics_need_their_token(server, watched):
    assert scrape(server).status_code == 404
    assert httpx.get(f"{watched.url}/metrics").status_code == scrape(watched, watched.admin.token).status_code == 401


def test_metrics_come_in_a_format_that_the_scraper_accepts(watched):
    assert "version=0.0.4" in scrape(watched).headers["Content-Type"]
    assert scrape(watched, Accept="application/openmetrics-text;version=1.0.0").text.endswith("# EOF\n")


def test_a_body_past_the_limit_is_refused_in_the_usual_shape(watched):
    for content in (b" " * (2 << 20), iter([b" " * (1 << 20)] * 2)):
        answer = watched.client().http.post("/sign-up", content=content)
        assert answer.json()["error"]["status"] == 413


def test_an_idle_connection_outlasts_the_clients_use_of_it(watched):
    connection = HTTPConnection("127.0.0.1", watched.port, timeout=60)
    for idle in (0, httpx.Limits().keepalive_expiry + 0.3):
        time.sleep(idle)
        connection.request("GET", "/healthz")
        assert b"ok" in connection.getresponse().read()
    connection.close()


def test_metrics_and_log_tell_of_the_work_and_hold_no_secret(watched, tmp_path):
    small = Small(watched, tmp_path)
    small.tables["tracks"]["restore"]["gpu"] = True
    team = small.apply(wait=False).team()
    entry = small.enter(team, small.detect, detector())
    page = scrape(watched).text
    samples = [sample for family in text_string_to_metric_families(page) for sample in family.samples]
    found = {(sample.name, *sorted(sample.labels.values())): sample.value for sample in samples}
    assert found["sequester_jobs", "gpu", "waiting"] == 1 and found["sequester_oldest_waiting_seconds", "gpu"] > 0
    assert found["sequester_submissions", "", "scored"] == 1
    assert any(key[0] == "sequester_request_seconds_count" and "/submissions/{" in key[1] for key in found)

    def logged():
        lines = map(json.loads, watched.log.split("\n")[1:-1])
        return {line["kind"] for line in lines if line.get("submission_id") == entry["id"]}

    eventually(lambda: logged() >= {"sample", "run", "score"})
    assert not any(secret in page + watched.log for secret in (TOKEN, team.token, watched.admin.token))
    assert small.slug not in page
    eventually(lambda: "Cleaned up" in watched.log and not any(watched.home.glob("work/images/*")))


@pytest.mark.parametrize("form", ["text", "json"])
def test_secrets_in_a_message_a_field_or_a_traceback_are_blanked(tmp_path, form):
    said = f"redis://:p@ss1@host/0 postgresql://me:pass2@host sqs_{'x' * 43} Bearer pass3 s3-key"
    with inside({"SEQUESTER_HOME": tmp_path, "SEQUESTER_LOG_FORMAT": form, "SEQUESTER_STORE_SECRET_KEY": "s3-key"}):
        record = {"msg": said, "field": said, "exc_info": (ValueError, ValueError(said), None)}
        line = Formatter().format(logging.makeLogRecord(record | {"name": "n", "levelname": "ERROR"}))
    assert line.count("redis://***@host/0 postgresql://***@host *** Bearer *** ***") == 3


def test_database_that_is_away_is_named_without_its_password(tmp_path, engine):
    server = Server(tmp_path, engine, database_url=f"postgresql://me:hidden@127.0.0.1:{free_port()}/db")
    done = server.run("serve", "--port", "0")
    assert done.returncode == 1 and "SEQUESTER_DATABASE_URL" in done.stderr
    assert "hidden" not in done.stderr and "Traceback" not in done.stderr


def test_serve_restarts_its_workers_and_ctrl_c_leaves_nothing(watched, engine, tmp_path):
    killed = eventually(lambda: len(pids := worker_pids(watched)) == 2 and pids)
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    restarted = eventually(lambda: len(pids := worker_pids(watched) - killed) == 2 and pids)
    small = Small(watched, tmp_path).apply()
    team = small.team()
    sent = small.send(team, small.detect, when_hidden("sleep 100", detector()))

    def containers(**options):
        return connect(engine).api.containers(filters={"label": f"sequester.runs={watched.home}/work/runs"}, **options)

    eventually(lambda: team.submission(sent["id"])["status"] == "running" and containers())
    watched.processes[0].send_signal(signal.SIGINT)
    assert watched.processes[0].wait(60) == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in restarted)
    assert not containers(all=True) and not any(watched.home.glob("work/runs/*"))
    assert watched.sql("SELECT worker, attempt - excused FROM jobs WHERE kind = 'run'") == [(None, 0)]
