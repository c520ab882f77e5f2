"""Every list at 1,000 teams and 50,000 submissions. The API runs in this process, where its queries are counted."""

import re
from collections import defaultdict

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import event, insert, select

from sequester.features.accounts.models import User
from sequester.features.challenges.models import Phase
from sequester.features.submissions.models import Sanction, Score, Submission
from sequester.features.teams.models import Member, Team
from sequester.infra import database
from sequester.infra.audit import Event
from sequester.infra.jobs import Job
from sequester.server.app import create_app
from tests.support.challenges import Small
from tests.support.servers import Server, inside

TEAMS, SUBMISSIONS, MOST_QUERIES = 1000, 50_000, 15
PAGES = ("/submissions", "/submissions?only=twins", "/submissions?team=team+7", "/submissions/sanctions", "/log")


def crowd(db):
    def add(table, rows):
        db.execute(insert(table), list(rows))
        return db.scalars(select(table.id).order_by(table.id)).all()

    phase = db.scalars(select(Phase)).one()
    here, numbers = {"challenge_id": phase.challenge_id}, range(TEAMS)
    users = add(User, ({"name": f"User {n}"} for n in numbers))[-TEAMS:]
    teams = add(Team, (here | {"name": f"Team {n}", "folded_name": f"team {n}"} for n in numbers))
    add(Member, (here | {"team_id": teams[n], "user_id": users[n]} for n in numbers))
    sent = {"phase_id": phase.id, "name": "entry", "status": "scored", "charge": "submission"}
    submissions = add(Submission, (sent | {"team_id": teams[n % TEAMS]} for n in range(SUBMISSIONS)))
    cells = [{"judge": None, "collection": "all", "metric": "map@0.5", "value": 0.5}]
    add(Score, ({"submission_id": n, "key": phase.plan.score_key, "cells": cells} for n in submissions))
    add(Event, (here | {"actor_id": users[n % TEAMS], "action": "a", "details": {}} for n in submissions))
    add(Sanction, (here | {"team_id": team, "kind": "hidden", "reason": "r"} for team in teams[::5]))
    job = {"kind": "run", "key": "", "subject": "", "queue": "cpu", "needs_engine": True, "priority": 2, "turn": 0}
    add(Job, (job | {"arguments": {"submission_id": n}, "team_id": teams[n % TEAMS]} for n in submissions[:TEAMS]))


@pytest.fixture(scope="module")
def crowded(tmp_path_factory, engine):
    """The challenge's slug, and a function from a path to its answer and the queries behind it."""
    with Server(tmp_path_factory.mktemp("crowded"), engine) as server:
        server.serve("--no-workers")
        server.worker("light")
        small = Small(server, server.home / "files").apply(tracks={"restore": None})
    with inside(server.env):
        with database.transaction() as db:
            crowd(db)
        client = TestClient(create_app(), headers={"Authorization": f"Bearer {server.admin.token}"})
        queries = []
        event.listen(database.engine(), "before_cursor_execute", lambda *call: queries.append(call[2:4]))

        def get(path):
            queries.clear()
            return client.get(path), list(queries)

        yield small.slug, get


def full_scans(queries):
    with database.engine().connect() as connection:
        steps = [
            row[-1]
            for sql, values in queries
            for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values)
        ]
    return [step for step in steps if re.match(r"SCAN (submissions|events|scores)\b", step)]


def test_every_paged_route_asks_as_often_for_400_rows_as_for_2(crowded):
    slug, get = crowded
    names, filled = defaultdict(lambda: 1, challenge=slug, track="detect", phase="test"), []
    for route, methods in get("/api/v1/openapi.json")[0].json()["paths"].items():
        if "/Page_" not in str(methods.get("get", {}).get("responses", {}).get("200")):
            continue
        (few, one), (many, other) = (get(f"{route.format_map(names)}?limit={limit}") for limit in (2, 400))
        assert few.status_code < 500 and len(one) == len(other) <= MOST_QUERIES and not full_scans(other), route
        filled += [route.rpartition("/")[2]] if len(many.json().get("items", [])) >= 200 else []
    assert {"submissions", "teams", "events", "sanctions"} <= set(filled)


@pytest.mark.parametrize("page", [*PAGES, "/queue"])
def test_a_list_page_takes_few_queries_and_reads_no_whole_table(crowded, page):
    slug, get = crowded
    answer, queries = get(f"/organize/{slug}{page}")
    assert answer.status_code == 200 and answer.text.count("<tr") <= 105
    assert len(queries) <= MOST_QUERIES and not full_scans(queries)
