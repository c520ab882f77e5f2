import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from sqlalchemy import create_engine, inspect
from sqlalchemy.orm import Session

import sequester_migrations
from sequester.infra.database import Base
from sequester.infra.jobs import Job
from sequester.server.app import create_app
from sequester.storage.store import Store
from tests.support.challenges import COPY, OTHER_BOX, Small, detector, values
from tests.support.servers import Server, eventually

NOW = "'2030-01-01 00:00:00.000000'"


@pytest.fixture
def installation(tmp_path, engine):
    """Makes an installation that is not running."""
    return lambda name, **settings: Server(tmp_path / name, engine, **settings)


@pytest.fixture(scope="module")
def taken(tmp_path_factory, engine):
    """An embedded installation, and the backup that was taken of it as it ran."""
    folder = tmp_path_factory.mktemp("taken")
    with Server(folder / "home", engine) as old:
        old.serve()
        small = Small(old, folder).apply()
        first, second = small.team("First"), small.team("Ünï 'second'")
        small.enter(first, small.restore, COPY)
        entries = [small.enter(first, small.detect, detector()), small.enter(second, small.detect, detector(OTHER_BOX))]
        eventually(lambda: not old.sql("SELECT id FROM jobs"))
        boards = {phase: first.leaderboard(phase)["rows"] for phase in (small.detect, small.restore)}
        old.sql("UPDATE submissions SET twin_id = :later WHERE id = :id", id=entries[0]["id"], later=entries[1]["id"])
        old.sql(f"INSERT INTO uploads (created_at, name, owner, length) VALUES ({NOW}, 'half', 'team:1', 9)")
        made = old.json("backup", folder / "backup")
    return {"old": old, "small": small, "team": first, "boards": boards, "folder": folder / "backup", "made": made}


@pytest.fixture
def backup(taken, tmp_path):
    """A copy that a test may spoil."""
    return shutil.copytree(taken["folder"], tmp_path / "backup")


def refused(server, *arguments):
    done = server.run(*arguments)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def add_job(server):
    database = database_of(server)
    with Session(database) as db, db.begin():
        place = {"queue": "cpu", "needs_engine": True, "priority": 0, "turn": 0}
        db.add(Job(kind="run", key="", arguments={}, subject="", **place))
    database.dispose()


def database_of(server):
    return create_engine(server.env.get("SEQUESTER_DATABASE_URL") or f"sqlite:///{server.home}/sequester.db")


def contents(server):
    """Through the models' own types."""
    create_app()
    database = database_of(server)
    of_this_host = ("workers", "uploads", "installation")
    tables = {name: table for name, table in Base.metadata.tables.items() if name not in of_this_host}
    with database.connect() as db:
        found = {name: sorted(map(repr, db.execute(table.select()))) for name, table in tables.items()}
    database.dispose()
    return found


def test_moving_to_postgres_and_s3_keeps_the_boards_and_rescores_to_the_same_values(
    taken, installation, postgres, redis, s3, tmp_path
):
    with installation("new", database_url=postgres.create_database(), broker_url=redis.url, **s3.create_store()) as new:
        new.json("restore", taken["folder"])
        assert contents(new) == contents(taken["old"])
        assert not new.sql("SELECT * FROM uploads") and not new.sql("SELECT * FROM workers")
        new.json("backup", tmp_path / "again")
        (back := installation("back")).json("restore", tmp_path / "again")
        assert contents(back) == contents(new)

        new.serve("--no-workers")
        small, team = taken["small"], new.client(taken["team"].token)
        small.server, new._admin = new, new.client(taken["old"].admin.token)
        assert {phase: team.leaderboard(phase)["rows"] for phase in taken["boards"]} == taken["boards"]

        # Other metrics, so that every cell is computed anew from the restored outputs.
        new.sql("DELETE FROM evidence")
        new.sql("DELETE FROM evidence_cache")
        scores = len(new.sql("SELECT id FROM scores"))
        new.worker()
        more = {"detect": {"analysis_metrics": ["map@0.3"]}, "restore": {"metrics": ["psnr"]}}
        small.apply(tracks=more)
        assert len(new.sql("SELECT id FROM scores")) >= scores + 4
        for phase, metric in ((small.detect, "map@0.5"), (small.restore, "psnr")):
            before, after = taken["boards"][phase], team.leaderboard(phase)["rows"]
            assert [(r["team"], values(r)[metric]) for r in after] == [(r["team"], values(r)[metric]) for r in before]
        assert small.enter(small.team("Third"), small.detect, detector())["status"] == "scored"


def test_later_backup_copies_only_what_is_new_and_keeps_the_earlier_snapshot(taken, backup):
    Store(taken["old"].home / "blobs").put(b"one more")
    made = taken["old"].json("backup", backup)
    assert (made["copied"], made["blobs"]) == (1, taken["made"]["blobs"] + 1)
    assert sorted(path.name for path in backup.glob("snapshots/*")) == [taken["made"]["snapshot"], made["snapshot"]]
    assert all(path.stat().st_mode & 0o077 == 0 for path in taken["folder"].iterdir())


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_snapshot_is_of_one_moment_and_leases_and_ids_carry_over(database, installation, postgres, tmp_path):
    urls = [{"database_url": postgres.create_database()} if database == "postgres" else {} for _ in range(2)]
    old, new = installation("old", **urls[0]), installation("new", **urls[1])
    old.json("admin", "create", "a@example.org")
    add_job(old), add_job(old)
    old.sql(f"UPDATE jobs SET worker = 'gone', attempt = 1, free_at = {NOW}")
    old.sql("DELETE FROM jobs WHERE id = 2")
    old.sql("CREATE TABLE a_first (n INTEGER)"), old.sql("CREATE TABLE z_last (n INTEGER)")
    writer = database_of(old)
    stop = threading.Event()

    def write_pairs():
        while not stop.wait(0.001):
            with writer.begin() as db:
                for table in ("a_first", "z_last"):
                    db.exec_driver_sql(f"INSERT INTO {table} VALUES (1)")

    (thread := threading.Thread(target=write_pairs)).start()
    try:
        made = old.json("backup", tmp_path / "busy")
    finally:
        stop.set(), thread.join(), writer.dispose()
    tables = json.loads((tmp_path / "busy/snapshots" / made["snapshot"] / "manifest.json").read_text())["tables"]
    assert tables["a_first"]["rows"] == tables["z_last"]["rows"] > 0

    old.sql("DROP TABLE a_first"), old.sql("DROP TABLE z_last")
    old.json("backup", tmp_path / "calm")
    new.json("restore", tmp_path / "calm")
    assert new.sql(f"SELECT worker, excused FROM jobs WHERE free_at < {NOW}") == [(None, 1)]
    add_job(new)
    assert new.sql("SELECT id FROM jobs ORDER BY id") == [(1,), (3,)]


LATER = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "later", "{head}"


def upgrade():
    op.add_column("teams", sa.Column("motto", sa.String()))
    op.execute("UPDATE teams SET motto = name || '!'")
"""


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_older_schema_is_migrated_and_a_later_one_refused(database, taken, installation, postgres, tmp_path):
    package = shutil.copytree(Path(sequester_migrations.__file__).parent, tmp_path / "next/sequester_migrations")
    [(head,)] = taken["old"].sql("SELECT version_num FROM alembic_version")
    (package / "versions/later.py").write_text(LATER.format(head=head))
    new = installation("new", **({"database_url": postgres.create_database()} if database == "postgres" else {}))
    new.env["PYTHONPATH"] = str(package.parent)
    new.json("restore", taken["folder"])
    assert ("First!",) in new.sql("SELECT motto FROM teams")
    if database == "sqlite":
        new.json("backup", tmp_path / "later")
        assert "from a later Sequester" in refused(installation("older"), "restore", tmp_path / "later")


def test_restore_refuses_an_installation_that_is_in_use(taken, installation):
    used = installation("used")
    used.json("admin", "create", "a@example.org")
    before = contents(used)
    assert "already has users" in refused(used, "restore", taken["folder"])
    assert contents(used) == before and not list(Store(used.home / "blobs").blobs())


def test_backup_that_is_killed_is_never_taken_for_whole(taken, installation, tmp_path):
    script = """
import os, pathlib, sys
from sequester.features.operations.backups import service
service.flush = lambda *_: os._exit(9)
service.back_up(pathlib.Path(sys.argv[1]))
"""
    folder = tmp_path / "backup"
    assert subprocess.run([sys.executable, "-c", script, folder], env=taken["old"].env).returncode == 9
    assert "no finished backup" in refused(installation("new"), "restore", folder)
    assert taken["old"].json("backup", folder)["copied"] == 0


@pytest.mark.parametrize("name", ["tables/teams", "blobs.json", "manifest.json"])
def test_cut_file_is_refused(name, backup, installation):
    [file] = backup.glob(f"snapshots/*/{name}")
    file.write_bytes(file.read_bytes()[:-9])
    assert f"{name} is missing or damaged" in refused(installation("new"), "restore", backup)


def test_damaged_blob_stops_a_restore_and_check_mends_it(taken, backup, installation):
    file = max(backup.glob("blobs/??/*"), key=lambda file: file.stat().st_size)
    file.write_bytes(bytes(file.stat().st_size))
    new = installation("new")
    assert f"{file.name} is missing or damaged" in refused(new, "restore", backup)
    assert not inspect(database_of(new)).get_table_names()
    assert installation("other").json("restore", backup, "--skip-damaged")["damaged"] == [file.name]
    assert taken["old"].json("backup", backup, "--check")["damaged"] == [file.name]
    assert new.json("restore", backup)["damaged"] == []


def test_wrong_home_or_folder_makes_no_snapshot(taken, installation, tmp_path):
    assert "no installation to back up" in refused(installation("none"), "backup", tmp_path / "backup")
    assert "inside the home" in refused(taken["old"], "backup", taken["old"].home)
