from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from sequester.errors import Refusal
from tests.support.challenges import COPY, OTHER_BOX, detector, values, when_hidden
from tests.support.servers import eventually

RELEASED = {"release": "everything"}


def test_ten_at_once_with_one_slot_left_admits_exactly_one(small_on_either):
    small = small_on_either.apply(phase={"submissions_per_day": 1})
    team = small.team()
    image = team.send_image(small.slug, small.image(detector()))

    def attempt(_):
        try:
            return small.server.client(team.token).submit(small.detect, name="a", external_data="none", image=image)[
                "status"
            ]
        except Refusal as refusal:
            return refusal.status

    with ThreadPoolExecutor(10) as pool:
        assert sorted(map(str, pool.map(attempt, range(10)))) == ["429"] * 9 + ["queued"]


def test_the_quota_says_what_is_left_and_when_it_resets(small):
    team = small.apply(dataset=RELEASED, phase={"submissions_per_day": 1, "submissions_total": 2}).team()
    small.predict(team)
    quota = team.quota(small.detect)
    midnight = datetime.fromisoformat(quota["resets_at"])
    assert quota["submissions_left"] == 0 and timedelta(0) < midnight - datetime.now(UTC) <= timedelta(days=1)
    with pytest.raises(Refusal, match="More come at"):
        small.predict(team)
    small.server.sql(
        "UPDATE submissions SET created_at = '2020-01-01 00:00:00' WHERE id = :id",
        id=team.submissions(small.detect)[0]["id"],
    )
    small.predict(team)
    with pytest.raises(Refusal, match="No more will come"):
        small.predict(team)
    assert (
        small.server.run(
            "team", "grant", small.detect, "team", "--submissions", 1, token=small.server.admin.token
        ).returncode
        == 0
    )
    assert small.predict(team)["status"] == "scored"


def test_a_fourth_algorithm_waits_until_one_is_retired(small):
    team = small.apply(dataset=RELEASED, phase={"submissions_per_day": 9}).team()
    for name in "abca":
        small.predict(team, name)
    with pytest.raises(Refusal, match="'a', 'b', 'c'"):
        small.predict(team, "d")
    assert small.server.run("retire", small.detect, "b", token=team.token).returncode == 0
    small.predict(team, "d")
    assert {row["name"] for row in team.leaderboard(small.detect)["rows"]} == set("acd")
    assert team.quota(small.detect)["submissions_left"] == 4


def test_an_entry_is_its_latest_submission_not_its_best(small):
    team = small.apply(dataset=RELEASED).team()
    small.predict(team)
    small.predict(team, box=OTHER_BOX)
    assert [values(row)["map@0.5"] for row in team.leaderboard(small.detect)["rows"]] == [0]


def test_failures_on_secret_images_have_a_cap_of_their_own(small):
    team = small.apply(phase={"max_failures": 2}).team()
    for _ in range(2):
        assert small.enter(team, small.restore, when_hidden("true"))["failure"] == "missing-output"
    assert [team.quota(small.restore)[key] for key in ("submissions_left", "failures_left")] == [5, 0]
    with pytest.raises(Refusal, match="ask the organizers") as refused:
        small.send(team, small.restore, COPY)
    assert [team.quota(small.restore)[key] for key in ("refusal", "sample_refusal")] == [str(refused.value), None]
    assert small.enter(team, small.restore, COPY, sample_only=True)["status"] == "scored"
    small.server.admin.grant(small.restore, "Team", failures=1)
    assert small.enter(team, small.restore, COPY)["status"] == "scored"


def test_bad_input_gets_a_clear_error_and_spends_nothing(small):
    team = small.apply().team()
    whole = small.image(COPY)
    (broken := small.folder / "broken.tar").write_bytes(whole.read_bytes()[:100_000])
    before = team.quota(small.restore)
    cases = [
        (small.restore, broken, "The archive is damaged"),
        (f"{small.slug}/restor/test", whole, "Did you mean 'restore'?"),
        (f"{small.slug}/restore", whole, "CHALLENGE/TRACK/PHASE"),
        ("nowhere/restore/test", whole, "no challenge 'nowhere'"),
        (small.restore, small.image("echo forgot to write"), "missing-output"),
        (small.restore, small.predictions(), "takes a container image"),
        (small.detect, small.predictions(), "are secret, so it takes containers"),
    ]
    for phase, what, message in cases:
        done = small.server.run(
            "submit", phase, what, "--name", "a", "--external-data", "none", "--wait", token=team.token
        )
        assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
    assert team.quota(small.restore) == team.quota(small.detect) == before


def test_a_malformed_prediction_file_is_refused_by_file_and_row(small):
    team = small.apply(dataset=RELEASED).team()
    with pytest.raises(Refusal, match=r"original00\.txt.*1"):
        small.predict(team, box=(1, 2, "nan", 4))
    assert team.quota(small.detect)["submissions_left"] == 5


def test_a_phase_takes_entries_only_inside_its_window(small):
    team = small.apply(phase={"opens": datetime(2999, 1, 1, tzinfo=UTC)}).team()
    with pytest.raises(Refusal, match="opens at 2999"):
        small.send(team, small.restore, COPY)
    small.apply(phase={"opens": None})
    rival = small.team("Rival")
    ahead = small.send(rival, small.restore, when_hidden("sleep 300"))
    eventually(lambda: rival.submission(ahead["id"])["status"] == "running")
    late = small.send(team, small.restore, COPY)
    small.apply(phase={"closes": datetime.now(UTC)}, wait=False)
    waited = team.submission(late["id"])["status"]
    small.server.admin.cancel(ahead["id"])
    assert waited == "queued"
    for refused in (lambda: small.send(team, small.restore, COPY), lambda: team.retire(small.restore, "entry")):
        with pytest.raises(Refusal, match="closed at"):
            refused()
    team.wait(late["id"])
    assert team.leaderboard(small.restore)["rows"][0]["rank"] == 1
    assert team.quota(small.restore)["submissions_left"] == 4


def test_cancelling_is_free_in_the_queue_and_stops_a_running_container(small):
    team = small.apply().team()
    running = small.send(team, small.restore, when_hidden("sleep 300"))
    eventually(lambda: team.submission(running["id"])["status"] == "running")
    queued = small.send(team, small.restore, COPY)
    assert queued["waiting"] == {"place": 1, "reason": None}
    assert team.cancel(queued["id"])["failure"] == team.cancel(running["id"])["failure"] == "cancelled"
    assert [team.quota(small.restore)[key] for key in ("submissions_left", "failures_left")] == [5, 9]
    assert small.enter(team, small.restore, COPY)["status"] == "scored"


def test_a_repeated_request_makes_one_submission(small):
    team = small.apply().team()
    body = {"name": "a", "external_data": "none", "image": team.send_image(small.slug, small.image(COPY))}
    path = f"/challenges/{small.slug}/tracks/restore/phases/test/submissions"
    first, second = (team.post(path, body, headers={"Idempotency-Key": "k"})["id"] for _ in range(2))
    assert first == second and team.quota(small.restore)["submissions_left"] == 4


def test_a_sample_pass_is_remembered_by_image_and_command(small):
    team = small.apply().team()
    assert small.enter(team, small.restore, COPY, sample_only=True)["runs"][0]["sample"]
    assert small.enter(team, small.restore, COPY)["runs"] == []
    assert small.enter(team, small.restore, COPY, command=["/bin/false"])["runs"][0]["failure"] == "crashed"
