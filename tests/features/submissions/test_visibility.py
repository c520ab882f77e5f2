import json
import re

import httpx
import pytest

from sequester.errors import Refusal
from tests.support.challenges import COPY, ITEMS, detector, values, when_hidden

# The marker is put together as it runs, so that it is in no layer or command.
MARKER = "leak4leak"
SAY = "m=leak$((2+2))leak"


def all_that_is_told(small, client, number):
    """The body of every GET route of the API and of every page, as this client gets it."""
    paths = httpx.get(f"{small.server.url}/api/v1/openapi.json").json()["paths"]
    routes = [path for path, methods in paths.items() if "get" in methods]
    routes += ["/", "/c/{challenge}", "/c/{challenge}/{track}/{phase}"]
    told = []
    for track in ("detect", "restore"):
        known = {"challenge": small.slug, "track": track, "phase": "test", "dataset": "photos", "submission": number}
        for route in routes:
            path = re.sub(r"{(\w+)}", lambda name, known=known: str(known.get(name[1], 1)), route)
            told.append(client.http.get(small.server.url + path).text)
    return "\n".join(told)


@pytest.mark.parametrize(
    ("track", "script", "failure"),
    [
        ("restore", f"{SAY}; echo $m; echo $m >&2; {COPY}", None),
        ("restore", f"{SAY}; echo $m; exit 77", "crashed"),
        ("restore", f"{SAY}; ln -s /etc/passwd /output/$m.png", "bad-output"),
        ("detect", f"{SAY}; echo cat 1 0 0 9 9 > /output/$m.txt", "bad-output"),
        ("detect", f"{SAY}; {detector(label='$m')}", "bad-output"),
    ],
)
def test_a_marker_made_on_hidden_data_is_in_no_response_to_its_team(small, track, script, failure):
    team = small.apply().team()
    on_sample = COPY if track == "restore" else detector()
    done = small.enter(team, f"{small.slug}/{track}/test", when_hidden(script, on_sample))
    assert done["failure"] == failure
    assert [run["sample"] for run in done["runs"]] == [True]
    assert MARKER in all_that_is_told(small, small.server.admin, done["id"])
    shown = small.server.run("status", done["id"], token=team.token)
    for _ in ("before the reveal", "after it"):
        told = all_that_is_told(small, team, done["id"]) + shown.stdout + shown.stderr
        assert MARKER not in told and "original0" not in told
        small.server.admin.reveal(done["phase"])


def test_a_sealed_score_is_in_no_team_response(small):
    team = small.apply(phase={"results": None}, track={"decimals": 7}).team()
    done = small.enter(team, small.restore, COPY)
    assert (done["status"], done["cells"]) == ("scored", None)
    score = str(values(small.server.admin.submission(done["id"]))["psnr"])[:7]
    for client in (team, small.server.client()):
        assert score not in all_that_is_told(small, client, done["id"])
        assert client.leaderboard(small.restore)["rows"] == []
    with pytest.raises(Refusal, match=r"shares images with .*/detect/test, so revealing it hints"):
        small.server.admin.post(f"/challenges/{small.slug}/tracks/restore/phases/test/reveal")
    assert team.leaderboard(small.restore)["rows"] == []
    small.server.admin.reveal(small.restore, anyway=True)
    assert score in all_that_is_told(small, small.server.client(), done["id"])


def test_a_live_phase_tells_rounded_scores_and_keeps_details_for_the_reveal(small):
    team = small.apply(track={"decimals": 2}).team()
    done = small.enter(team, small.restore, COPY)
    assert all(round(value, 2) == value for value in values(done).values())
    for path in (
        f"/submissions/{done['id']}/details",
        f"/challenges/{small.slug}/tracks/restore/phases/test/leaderboard/details",
    ):
        with pytest.raises(Refusal, match="wait for the reveal"):
            team.get(path)
    small.server.admin.reveal(small.restore)
    assert team.get(f"/submissions/{done['id']}/details")["unchanged"] == 1
    assert team.submission(done["id"])["runs"][-1]["seconds"] > 0


def test_a_score_that_rounds_to_zero_does_not_tell_its_sign(small):
    team = small.apply(dataset={"release": "everything"}, tracks={"restore": None}).team()
    number = small.predict(team)["id"]
    cells = json.dumps([{"judge": None, "collection": "all", "metric": "ssim", "value": -1e-6}])
    small.server.sql("UPDATE scores SET cells = :cells WHERE submission_id = :id", cells=cells, id=number)
    assert str(values(team.submission(number))["ssim"]) == "0.0"


def test_released_data_gives_logs_classes_and_curves(small):
    team = small.apply(dataset={"release": "everything"}).team()
    done = small.enter(team, small.detect, f"echo saw $(ls /input | wc -l); {detector()}")
    assert [run["log"].strip() for run in done["runs"]] == ["saw 4", f"saw {ITEMS}"]
    cell = team.get(f"/submissions/{done['id']}/details")["cells"][0]
    assert cell["per_class"] == {"cat": 1} and cell["curves"]["cat"]["recall"][-1] == 1


def test_another_teams_submission_looks_like_none(small):
    one, other = small.apply().team("One"), small.team("Other")
    number = small.enter(one, small.detect, detector())["id"]
    for act in (other.submission, other.cancel):
        with pytest.raises(Refusal, match=f"You have no submission {number}"):
            act(number)
    assert other.submissions(small.detect) == other.submissions(small.detect, baselines=True) == []


def test_two_teams_with_one_image_or_the_same_outputs_are_flagged_to_the_organizer_only(small):
    teams = [small.apply().team("A"), small.team("B"), small.team("C")]
    scripts = [detector(), detector(), f"true; {detector()}"]
    done = [small.enter(team, small.detect, script) for team, script in zip(teams, scripts, strict=True)]
    assert [each["twin"] for each in done] == [None] * 3
    assert [len(each["runs"]) for each in done] == [1] * 3  # nobody is spared the sample by another's pass
    twins = [small.server.admin.submission(each["id"])["twin"] for each in done]
    assert twins[:2] == [None, done[0]["id"]] and twins[2] in (done[0]["id"], done[1]["id"])
