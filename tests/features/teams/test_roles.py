import pytest

from sequester.errors import Refusal
from tests.support.challenges import COPY, Small


def test_tokens_are_stored_only_as_hashes(small):
    token = small.apply().team().token
    assert token.startswith("sqs_")
    assert not any(token[4:].encode() in file.read_bytes() for file in small.server.home.glob("sequester.db*"))


def test_a_role_in_one_challenge_gives_nothing_in_another(small, tmp_path):
    team = small.apply(phase={"results": "sealed"}).team()
    number = small.enter(team, small.restore, COPY)["id"]
    stranger = small.server.new_admin("other@example.org")
    assert stranger.leaderboard(small.restore)["rows"] == []
    elsewhere = Small(small.server, tmp_path / "other").apply()
    attempts = [
        lambda: stranger.reveal(small.restore),
        lambda: stranger.create_team(small.slug, "Mine"),
        lambda: stranger.submission(number),
        lambda: stranger.post("/challenges", {"slug": small.slug}),
        lambda: team.reveal(small.restore),
        lambda: team.post("/challenges", {"slug": "of-a-team"}),
        lambda: elsewhere.send(team, elsewhere.restore, COPY),
    ]
    for attempt in attempts:
        with pytest.raises(Refusal) as refusal:
            attempt()
        assert refusal.value.status in (403, 404)


def test_two_teams_cannot_have_names_that_differ_only_in_case(small):
    small.apply().team("Night  Owls")
    with pytest.raises(Refusal, match="already has a team"):
        small.team("night owls")
