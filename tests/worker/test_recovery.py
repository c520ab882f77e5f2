import os
import shutil
import signal
import time

import pytest
from redis import Redis

from sequester.infra import broker
from tests.support import unavailable
from tests.support.servers import eventually, inside

FIRST_TIME = {"sample": 1, "run": 1, "score": 1}


def test_queue_moves_with_redis_down_at_submit(site):
    site.redis.kill()
    site.send()
    assert site.ends() == FIRST_TIME


def test_emptied_redis_and_repeated_messages_give_one_run(site):
    site.send_gated()
    with Redis.from_url(site.redis.url) as redis, inside(site.server.env):
        redis.flushall()
        for _ in range(10):
            broker.celery().send_task(broker.WAKE, queue="cpu")
        site.open_gate()
        assert site.ends() == FIRST_TIME
        eventually(lambda: not redis.llen("cpu"))  # so the worker listens again


@pytest.mark.parametrize("step", ["images/load", "containers/create", "start", "wait"])
def test_engine_that_fails_once_costs_one_attempt(site, step):
    site.engine.drop(rf"^POST \S*/{step}", times=1)
    site.send()
    assert site.ends() == FIRST_TIME | {"sample": 2}


def test_engine_that_always_fails_ends_in_a_reason_at_no_cost(site):
    site.engine.drop(r"^POST \S*/start")
    site.send()
    site.ends("platform")
    assert len(site.logged("A job failed")) == 2


def test_containers_wait_for_an_engine_that_is_away(site):
    site.engine.drop()
    eventually(lambda: site.state().get("paused"))
    site.send()
    eventually(lambda: "container engine" in site.reason())
    site.engine.mend()
    assert site.ends() == FIRST_TIME


def test_run_cut_off_from_its_engine_is_removed_and_run_again(site):
    site.send_gated()
    first = site.containers()
    site.engine.drop()
    site.open_gate()
    eventually(lambda: site.logged("A job failed"))
    site.engine.mend()
    site.ready()
    site.open_gate(but=first)
    assert site.ends() == FIRST_TIME | {"run": 2}


@pytest.mark.parametrize(("table", "kind"), [("runs", "sample"), ("scores", "score")])
def test_result_write_that_fails_once_is_made_again(site, table, kind):
    site.server.sql(f"""
        CREATE SEQUENCE writes_{table};
        CREATE FUNCTION fail_{table}() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN IF nextval('writes_{table}') = 1 THEN RAISE 'once'; END IF; RETURN NEW; END $$;
        CREATE TRIGGER once BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION fail_{table}()""")
    site.send()
    assert site.ends() == FIRST_TIME | {kind: 2}


def test_store_outage_uses_no_attempt(site):
    site.send_gated()
    first = site.containers()
    site.s3.drop()
    site.open_gate()
    eventually(lambda: site.logged("A job must wait"))
    site.s3.mend()
    site.open_gate(but=first)
    assert site.ends() == FIRST_TIME


def test_run_that_ends_while_the_database_is_away_is_kept_and_a_worker_may_start_meanwhile(site):
    site.send_gated()
    site.postgres.kill()
    site.api.exec_start(site.api.exec_create(site.containers()[0], ["touch", "/tmp/go"]))
    site.start_worker()
    eventually(lambda: not site.left())
    time.sleep(3)  # the lease runs out
    site.postgres.start()
    assert site.ends() == FIRST_TIME
    site.ready()


def test_run_of_a_killed_worker_is_made_by_another(site):
    site.send_gated()
    site.workers[0].kill()
    eventually(lambda: not site.left())
    site.stop_workers()
    site.ready()
    site.open_gate()
    assert site.ends() == FIRST_TIME | {"run": 2}


def test_stale_attempt_that_reports_last_does_not_count(site):
    site.send_gated()
    stale, first = site.workers[0], site.containers()

    def frozen_between_transactions():
        stale.send_signal(signal.SIGCONT)
        time.sleep(0.1)
        stale.send_signal(signal.SIGSTOP)
        time.sleep(0.1)
        return site.server.sql("SELECT 1 FROM jobs FOR UPDATE SKIP LOCKED")

    try:
        eventually(frozen_between_transactions)
        site.api.exec_start(site.api.exec_create(first[0], ["touch", "/tmp/go"]))
        site.start_worker()
        site.ready()
        site.open_gate(but=first)
        eventually(lambda: site.view()["status"] == "scored")
    finally:
        stale.send_signal(signal.SIGCONT)
    assert site.ends() == FIRST_TIME | {"run": 2}
    assert site.view()["status"] == "scored"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stopped_worker_leaves_nothing_and_the_team_can_cancel_at_no_cost(site, number):
    site.send_gated()
    site.workers[0].send_signal(number)
    assert site.workers[0].wait(60) == 0
    assert not site.left() and not site.state()
    assert site.server.sql("SELECT worker, attempt - excused FROM jobs") == [(None, 0)]
    site.server.sql("DELETE FROM jobs")
    site.send()
    assert site.view()["waiting"] == {"place": 1, "reason": "No worker is up."}
    site.team.cancel(site.id)
    site.ends("cancelled")


@pytest.mark.parametrize(("track", "reason"), [("gpu", "No worker with a GPU"), ("large", "1000 CPUs")])
def test_job_waits_for_a_worker_that_has_what_its_track_needs(site, track, reason):
    site.send(track=track)
    waiting = site.team, site.id
    site.send()
    site.ends()
    site.team, site.id = waiting
    eventually(lambda: reason in site.reason())
    assert site.view()["status"] == "queued"


def test_worker_whose_sandbox_fails_its_proof_takes_no_container_until_it_passes(site):
    site.stop_workers()
    site.send()
    site.engine.drop(r"^POST \S*/start")
    site.start_worker()
    eventually(lambda: site.reason() == "No worker can run containers.")
    assert "probe" in site.state()["no_engine"]
    site.engine.mend()
    assert site.ends() == FIRST_TIME


def test_low_disk_pauses_the_queue_evicts_our_images_and_fails_no_run(site, tmp_path):
    free, filler = shutil.disk_usage(tmp_path).free, tmp_path / "filler"
    if free < 8 << 30:
        unavailable("under 8 GiB of disk is free")
    site.stop_workers()
    site.start_worker(disk_reserve=free - (2 << 30), home=(home := site.server.home / "low"))
    site.ready()
    site.send_gated()
    assert any((home / "work/images").iterdir())
    try:
        with filler.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, 4 << 30)
        eventually(lambda: "disk" in site.reason())
        assert not site.left() and not any((home / "work/images").iterdir())
    finally:
        filler.unlink()
    site.open_gate()
    assert site.ends() == FIRST_TIME
    site.stop_workers()
