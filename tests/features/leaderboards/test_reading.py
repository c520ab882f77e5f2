import asyncio
import csv
import io
import threading
from datetime import UTC, datetime, timedelta

import pytest

from sequester.errors import Refusal
from sequester.features.leaderboards.anonymous import Shared
from sequester.features.leaderboards.tables import Column, tables_of
from tests.support.boards import crowded, path_of
from tests.support.challenges import OTHER_BOX
from tests.support.servers import eventually

PREDICTED = {"dataset": {"release": "everything"}, "tracks": {"restore": None}}


def enter(small, team, found, name="entry", outside="none"):
    """Scores `found` / 12."""
    upload = team.send_predictions(small.slug, small.predictions(names=small.names[:found]))
    return team.wait(team.submit(small.detect, name=name, external_data=outside, predictions=upload)["id"])


def read(small, path="", client=None, **params):
    return (client or small.server.client()).get(f"{path_of(small.detect)}/leaderboard{path}", **params)


def close(small):
    small.apply(phase={"closes": datetime.now(UTC) - timedelta(seconds=1)})


def test_a_caller_never_gets_a_result_from_before_it_called_and_those_who_wait_share_one():
    runs, started, go_on = [], threading.Event(), threading.Event()

    def work():
        runs.append(len(runs) + 1)
        started.set()
        go_on.wait(10)
        return runs[-1]

    async def callers():
        shared = Shared(work)
        early = asyncio.create_task(shared())
        await asyncio.to_thread(started.wait)
        late = [asyncio.create_task(shared()) for _ in range(50)]
        await asyncio.sleep(0.01)
        late.pop(0).cancel()  # one who hangs up takes nobody along
        go_on.set()
        return await early, set(await asyncio.gather(*late))

    assert asyncio.run(callers()) == (1, {2})


def test_an_anonymous_reader_sees_each_change_as_soon_as_it_is_done(small_on_either):
    small = small_on_either.apply(**PREDICTED)
    team, http, url = small.team(), small.server.client().http, f"{path_of(small.detect)}/leaderboard"
    etag = http.get(url).headers["ETag"]
    for found in (3, 6):
        assert http.get(url, headers={"If-None-Match": etag}).status_code == 304
        enter(small, team, found)
        answer = http.get(url, headers={"If-None-Match": etag})
        assert answer.json()["rows"][0]["cells"][0]["value"] == found / 12
        etag = answer.headers["ETag"]
    small.apply(phase={"results": "sealed"})
    assert read(small, client=small.server.admin)["rows"] and not read(small)["rows"]
    etag = http.get(url).headers["ETag"]
    enter(small, team, 9)
    assert http.get(url).headers["ETag"] == etag
    assert "content-security-policy" in http.get(url).headers
    small.server.admin.reveal(small.detect)
    assert read(small)["rows"][0]["cells"][0]["value"] == 0.75
    with pytest.raises(Refusal, match="has no phase 'tset'"):
        small.server.client().leaderboard(f"{small.slug}/detect/tset")


@pytest.mark.parametrize("rule", ["ordered", "points"])
def test_each_side_of_the_split_is_ranked_by_itself_and_has_its_own_winner(small, rule):
    small.apply(**PREDICTED, track={"rule": rule, "must_beat_baseline": False})
    a, b = small.team("A"), small.team("B")
    enter(small, a, 12, "big", outside="COCO")
    enter(small, a, 3, "plain")
    enter(small, b, 6, "plain")

    def ranks(**side):
        return [(row["rank"], row["team"], row["name"]) for row in read(small, **side)["rows"]]

    assert ranks() == [(1, "A", "big"), (1, "A", "plain"), (2, "B", "plain")]
    assert ranks(outside_data="without") == [(1, "B", "plain"), (2, "A", "plain")]
    assert ranks(outside_data="with") == [(1, "A", "big")]
    best = read(small, outside_data="without")["rows"][0]
    assert best["rank_range"][0] == 1
    assert (best["points"], best["cells"][0]["point"]) == ((4, True) if rule == "points" else (None, False))

    assert read(small, "/winners") == {"winner": None, "runner_up": None}
    close(small)
    eventually(lambda: read(small, "/winners") == {"winner": "A", "runner_up": "B"}, 10)
    assert read(small, "/winners", outside_data="without") == {"winner": "B", "runner_up": "A"}
    whole, side = (small.server.run("leaderboard", small.detect, *o).stdout for o in ([], ["--outside-data=without"]))
    assert "With outside data: A: big" in whole and "Winner: A" in whole
    assert "big" not in side and "Winner: B\nRunner-up: A" in side
    small.server.sql("UPDATE submissions SET status = 'judging' WHERE id = :id", id=best["submission"])
    assert read(small, "/winners")["winner"] is None


def bests(small, client=None):
    cells = read(small, "/history", client)
    return [(best["team"], best["value"]) for cell in cells[:1] for best in cell["bests"]]


def test_history_holds_rounded_records_of_entries_that_count(small):
    small.apply(**PREDICTED, track={"decimals": 0})
    a, b = small.team("A"), small.team("B")
    first = enter(small, a, 1)
    enter(small, b, 2)  # better only in decimals that are not published
    best = enter(small, b, 11)
    assert bests(small) == [("A", 0), ("B", 1)]
    assert read(small, "/history")[0]["bests"][0]["at"] == first["created_at"]
    sanction = {"kind": "hidden", "reason": "A test", "submission": best["id"]}
    small.server.admin.post(f"/challenges/{small.slug}/sanctions", sanction)
    assert bests(small) == [("A", 0)]
    a.retire(small.detect, "entry")
    assert bests(small) == [("B", 0)]


def test_a_sealed_phase_tells_nothing_and_a_score_replaced_under_the_seal_is_never_told(small):
    team = small.apply(**PREDICTED, phase={"results": "sealed"}).team("Secret")
    enter(small, team, 12)
    enter(small, team, 6)
    close(small)
    assert bests(small, small.server.admin) == [("Secret", 0.5)]
    for client in (team, small.server.client()):
        for path in ("", ".csv", "/winners", "/history", "?outside_data=without"):
            answer = client.http.get(f"{path_of(small.detect)}/leaderboard{path}")
            assert answer.status_code == 200 and "Secret" not in answer.text
        for view in ("standings", "judges", "classes", "history"):
            assert "Secret</bdi>" not in client.http.get(f"{small.server.url}/c/{small.detect}?view={view}").text
    small.server.admin.reveal(small.detect)
    assert bests(small) == [("Secret", 0.5)]


def test_csv_keeps_names_as_text_and_the_terminal_keeps_its_decimals(small):
    small.apply(**PREDICTED)
    enter(small, small.team("=1+1"), 6, '@x,"y";=2', outside="-2+3")
    small.predict(small.team("فريق 视觉"), box=OTHER_BOX)
    body = small.server.client().http.get(f"{path_of(small.detect)}/leaderboard.csv").content
    first, second = csv.DictReader(io.StringIO(body.decode("utf-8-sig")))
    assert [first[key] for key in ("team", "name", "outside data")] == ["'=1+1", '\'@x,"y";=2', "'-2+3"]
    assert (first["all map@0.5"], second["team"], second["rank"]) == ("0.5", "فريق 视觉", "2")
    assert float(first["all map@0.5 low"]) < 0.5 < float(first["all map@0.5 high"])
    printed = small.server.run("leaderboard", small.detect).stdout
    assert (printed.count("rank"), printed.count("0.5000"), printed.count("0.0000")) == (1, 4, 4)


def test_a_small_board_is_one_table_and_a_wide_one_is_split():
    def tables(judges, collections, metrics):
        columns = [Column(j, c, m) for j in judges for c in collections for m in metrics]
        return [(table.title, table.headings) for table in tables_of(columns)]

    assert tables(["detr"], ["dark", "haze"], ["map"]) == [("detr · map", ["dark", "haze"])]
    assert tables([None], ["all"], ["map"]) == [("", ["map"])]
    assert [title for title, _ in tables(["raters"], ["dark", "all"], "123")] == ["raters · dark", "raters · all"]
    assert tables("ab", "xy", "1234") == [(f"{j} · {c}", list("1234")) for j in "ab" for c in "xy"]


def test_details_come_in_pages_and_the_command_shows_the_top_of_a_long_board(small):
    team = crowded(small, 130)
    board, last = read(small)["rows"], read(small, "/details", page=9)
    assert (last["page"], last["pages"], len(last["rows"])) == (2, 2, 30)
    details = team.leaderboard_details(small.detect)["rows"]
    assert [(row["team"], row["name"]) for row in details] == [(row["team"], row["name"]) for row in board]
    for shown, row in zip(details, board, strict=True):
        assert shown["cells"][0]["per_class"]["cat"] == pytest.approx(row["cells"][0]["value"], abs=1e-4)
    assert [row["name"] for row in read(small, "/details", find=" NET 128")["rows"]] == ["net 128"]

    done = small.server.run("leaderboard", small.detect, "--top", 3)
    assert "the first 3 of 130" in done.stderr
    assert done.stdout.split("Not distinguishable")[0].count("Team ") == 3
