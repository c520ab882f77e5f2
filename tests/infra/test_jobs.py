import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from sequester.features.submissions.progress import PRIORITY
from sequester.infra import jobs
from sequester.infra.database import clock, transaction
from sequester.infra.migrate import migrate
from sequester_worker.runner import WatchedCache
from tests.support.servers import inside

ROOMY = jobs.Size(1 << 40, 64)


@pytest.fixture(params=["sqlite", "postgres"], autouse=True)
def database(request, tmp_path):
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgres" else ""
    with inside({"SEQUESTER_HOME": tmp_path, "SEQUESTER_DATABASE_URL": url}):
        migrate()
        yield


def add(*names, kind="run", **options):
    """A name's letter is its team."""
    for name in names:
        place = {"queue": "cpu", "priority": PRIORITY[kind], "team_id": ord(name[0])}
        with transaction() as db:
            jobs.add(db, kind, {"name": name}, subject=name, **place, **options)


def claim(worker="w", offer=ROOMY, take_over=True):
    with transaction() as db:
        return jobs.claim(db, worker, ["cpu"], offer=offer, take_over=take_over)


def do(**options):
    if lease := claim(**options):
        with transaction() as db:
            jobs.finish(db, lease)
        return lease.arguments["name"]
    return None


def test_samples_go_first_and_each_team_once_before_any_twice():
    add("a1", "a2", "a3", "b1", "b2", "c1")
    add("d1", kind="sample")
    with transaction() as db:
        places = {name: jobs.waiting(db, name)[1] for name in ("a1", "a2", "a3", "b1", "b2", "c1", "d1")}
    assert list(iter(do, None)) == sorted(places, key=places.get) == ["d1", "a1", "b1", "c1", "a2", "b2", "a3"]


def test_teams_that_send_one_job_at_a_time_starve_nobody():
    add("a1", "a2", "b0", "c0")
    done = []
    for number in range(1, 8):
        done.append(do())
        if done[-1][0] != "a":
            add(f"{done[-1][0]}{number}")
    assert "a2" in done[:4]


def test_job_goes_only_to_a_worker_that_can_do_it():
    add("memory", container=(32 << 30, 1))
    add("cpus", container=(1 << 30, 12))
    add("small", container=(1 << 30, 1))
    add("judge")
    assert [do(offer=None), do(offer=None)] == ["judge", None]
    assert [do(offer=jobs.Size(8 << 30, 4)) for _ in range(2)] == ["small", None]
    assert list(iter(do, None)) == ["memory", "cpus"]


def test_workers_side_by_side_do_each_job_once():
    add(*(names := [f"a{number}" for number in range(40)]))
    with ThreadPoolExecutor(4) as pool:
        done = pool.map(lambda worker: list(iter(lambda: do(worker=worker), None)), "wxyz")
    assert sorted(name for some in done for name in some) == sorted(names)


def test_no_earlier_lease_can_write_and_one_handed_back_does_not_count():
    add("a")
    expired = claim()
    assert claim() is None
    with transaction() as db:
        db.execute(update(jobs.Job).values(free_at=clock(-1)))
    assert claim(take_over=False) is None
    handed_back = claim()
    with transaction() as db:
        jobs.release(db, "w")
    last = claim(take_over=False)
    assert (expired.counted, handed_back.counted, last.counted) == (1, 2, 2)
    for stale in (expired, handed_back):
        for write in (jobs.renew, jobs.finish, jobs.retry):
            with pytest.raises(jobs.LeaseLost), transaction() as db:
                write(db, stale)


def test_judge_whose_job_is_gone_stops_at_its_next_save_and_keeps_its_work():
    cache = WatchedCache(lost := threading.Event())
    cache.put("judge", {"a": b"1"})
    lost.set()
    with pytest.raises(jobs.LeaseLost):
        cache.put("judge", {"b": b"2"})
    assert cache.get("judge", ["a", "b"]) == {"a": b"1", "b": b"2"}
