import pytest

from sequester.errors import Refusal
from tests.support.challenges import BOX, OTHER_BOX, detector, values, when_hidden
from tests.support.servers import eventually

OPEN = {"dataset": {"release": "everything"}, "tracks": {"restore": None}}


def board(small):
    return [(row["team"], row["submission"]) for row in small.server.client().leaderboard(small.detect)["rows"]]


def impose(small, kind, **target):
    return small.server.admin.post(f"/challenges/{small.slug}/sanctions", {"kind": kind, "reason": "Why."} | target)


def lift(small, sanction):
    small.server.admin.request("DELETE", f"/challenges/{small.slug}/sanctions/{sanction['id']}")


def fail(small, submission):
    """As if the platform had given up on it."""
    small.server.sql("DELETE FROM scores WHERE submission_id = :id", id=submission["id"])
    failed = "status = 'failed', failure = 'platform', charge = NULL"
    small.server.sql(f"UPDATE submissions SET {failed} WHERE id = :id", id=submission["id"])


def test_a_hidden_submission_gives_way_to_the_one_before_it_until_that_is_undone(small_on_either):
    small = small_on_either.apply(**OPEN)
    team = small.team()
    first, second = small.predict(team, box=OTHER_BOX), small.predict(team)
    sanction = impose(small, "hidden", submission=second["id"])
    eventually(lambda: board(small) == [("Team", first["id"])])
    assert team.submission(second["id"])["advice"] == "The organizers hid this submission from the boards: Why."
    assert team.submission(first["id"])["sanction"] is None
    lift(small, sanction)
    eventually(lambda: board(small) == [("Team", second["id"])])
    with pytest.raises(Refusal, match="undone already"):
        lift(small, sanction)


def test_a_team_that_is_restored_is_scored_under_the_labels_that_came_meanwhile(small):
    team = small.apply(tracks={"restore": None}).team()
    entry = small.enter(team, small.detect, detector(OTHER_BOX))
    sanction = impose(small, "hidden", team="team")
    eventually(lambda: board(small) == [])
    (small.folder / "images/original00.png").write_bytes((small.folder / "clean/original00.png").read_bytes())
    small.label(OTHER_BOX)
    small.apply()
    lift(small, sanction)
    eventually(lambda: board(small) == [("Team", entry["id"])])
    assert values(team.submission(entry["id"]))["map@0.5"] == 1


def test_a_disqualified_team_is_told_why_and_cannot_submit(small):
    team, rival = small.apply(**OPEN).team(), small.team("Rival")
    small.predict(team)
    kept, token = small.predict(rival, box=OTHER_BOX), small.server.admin.token
    made = small.server.json("moderate", "disqualify", small.slug, "--team", "Team", "--reason", "Copied.", token=token)
    eventually(lambda: board(small) == [("Rival", kept["id"])])
    with pytest.raises(Refusal, match="disqualified the team: Copied"):
        small.predict(team)
    assert "Copied." in small.server.run("moderate", "list", small.slug, token=token).stdout
    assert small.server.run("moderate", "undo", small.slug, made["id"], token=token).returncode == 0
    assert small.predict(team)["status"] == "scored"


def test_a_disqualified_dry_run_does_not_qualify_and_a_hidden_one_does(small):
    final = {"phases": {"final": {"dataset": "photos", "requires": "test"}}}
    team = small.apply(dataset={"release": "everything"}, tracks={"restore": None, "detect": final}).team()
    dry_run, small.detect = small.predict(team), f"{small.slug}/detect/final"
    impose(small, "disqualified", submission=dry_run["id"])
    with pytest.raises(Refusal, match="have a scored submission"):
        small.predict(team)
    impose(small, "hidden", submission=dry_run["id"])
    assert small.predict(team)["status"] == "scored"


def test_a_retry_is_free_passes_the_deadline_and_does_not_displace_a_later_submission(small_on_either):
    small = small_on_either.apply(**OPEN)
    admin, team = small.server.admin, small.team()
    failed, later = small.predict(team), small.predict(team, box=OTHER_BOX)
    fail(small, failed)
    small.apply(phase={"closes": "2020-01-01T00:00:00Z"})
    quota = team.quota(small.detect)
    again = admin.wait(admin.post(f"/submissions/{failed['id']}/retry")["id"])
    assert (again["created_at"], again["retry_of"], values(again)["map@0.5"]) == (failed["created_at"], failed["id"], 1)
    assert team.submission(failed["id"])["status"] == "failed" and team.quota(small.detect) == quota
    assert board(small) == [("Team", later["id"])]
    for number, message in ((failed["id"], "retried already"), (later["id"], "Only a failed one")):
        with pytest.raises(Refusal, match=message):
            admin.post(f"/submissions/{number}/retry")


def test_a_retry_neither_makes_nor_leaves_room_for_an_algorithm_too_many(small):
    admin, team = small.server.admin, small.apply(track={"max_algorithms": 1}, **OPEN).team()
    fail(small, failed := small.predict(team, "one"))
    small.predict(team, "two")
    with pytest.raises(Refusal, match="retire one first"):
        admin.post(f"/submissions/{failed['id']}/retry")
    team.retire(small.detect, "two")
    admin.wait(admin.post(f"/submissions/{failed['id']}/retry")["id"])
    with pytest.raises(Refusal, match="may have 1 algorithms"):
        small.predict(team, "three")


def test_an_organizers_cancel_costs_the_team_nothing_and_the_container_can_be_retried(small):
    server, team = small.server, small.apply(tracks={"restore": None}).team()
    quota = team.quota(small.detect)
    sent = small.send(team, small.detect, detector(), command=["sh", "-c", when_hidden("sleep 300", detector())])
    eventually(lambda: team.submission(sent["id"])["status"] == "running")
    server.admin.post(f"/submissions/{sent['id']}/cancel", {"reason": "The host restarts."})
    assert team.submission(sent["id"])["advice"] == "The organizers cancelled it: The host restarts."
    assert team.quota(small.detect) == quota
    server.sql("UPDATE submissions SET command = NULL WHERE id = :id", id=sent["id"])  # so that the retry ends
    again = server.json("moderate", "retry", sent["id"], token=server.admin.token)
    assert values(team.wait(again["id"]))["map@0.5"] == 1


def test_a_score_on_its_way_to_the_board_cannot_be_had_for_free(small):
    team = small.apply(**OPEN).team()
    sent = small.predict(team, box=BOX)
    spent = team.quota(small.detect)["submissions_left"]
    small.server.sql("UPDATE submissions SET status = 'judging' WHERE id = :id", id=sent["id"])
    with pytest.raises(Refusal, match="on its way to the board"):
        team.cancel(sent["id"])
    team.retire(small.detect, "entry")
    assert team.wait(sent["id"])["status"] == "scored" and team.quota(small.detect)["submissions_left"] == spent


def test_only_this_challenges_organizers_moderate(small, tmp_path):
    team = small.apply(**OPEN).team()
    sent = small.predict(team)
    fail(small, sent)
    with pytest.raises(Refusal, match="Only the organizers"):
        team.post(f"/submissions/{sent['id']}/retry")
    sanction, other = impose(small, "hidden", team="Team"), f"/challenges/{small.slug}-other/sanctions"
    small.server.admin.post("/challenges", {"slug": f"{small.slug}-other"})
    with pytest.raises(Refusal, match="has no submission"):
        small.server.admin.post(other, {"kind": "hidden", "reason": "x", "submission": sent["id"]})
    with pytest.raises(Refusal, match="has no sanction"):
        small.server.admin.request("DELETE", f"{other}/{sanction['id']}")


def test_a_retry_wins_the_tie_that_its_original_would_have_won(small):
    first, second = small.apply(**OPEN).team("First"), small.team("Second")
    failed = small.predict(first)
    small.predict(second)
    fail(small, failed)
    admin = small.server.admin
    admin.wait(admin.post(f"/submissions/{failed['id']}/retry")["id"])
    assert [team for team, _ in board(small)] == ["First", "Second"]
