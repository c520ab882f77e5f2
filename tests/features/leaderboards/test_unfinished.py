"""A board that lacks an entry or its baseline says so, and names no winner. The failures are planted."""

from tests.support.boards import path_of
from tests.support.challenges import COPY
from tests.support.servers import eventually


def winner(small, phase):
    return small.server.admin.get(f"{path_of(phase)}/leaderboard/winners")["winner"]


def test_an_entry_whose_new_score_failed_is_pending_until_it_is_tried_again(small):
    server = small.apply(dataset={"release": "everything"}, tracks={"restore": None}).server
    best = small.predict(small.team("Best"))["id"]
    server.sql(f"UPDATE scores SET failure = 'platform', measured = NULL WHERE submission_id = {best}")
    small.predict(small.team("Second"), names=small.names[:6])
    server.admin.reveal(small.detect)
    board = server.admin.leaderboard(small.detect)
    assert (board["pending"], winner(small, small.detect), board["failed"]) == (1, None, 1)
    small.apply()
    assert eventually(lambda: winner(small, small.detect)) == "Best"


def test_with_no_identity_row_nobody_has_beaten_the_baseline(small):
    server = small.apply(tracks={"detect": None, "restore": {"rule": "points"}}).server
    [identity] = server.admin.submissions(small.restore, baselines=True)
    server.sql(f"UPDATE submissions SET status = 'failed', failure = 'platform' WHERE id = {identity['id']}")
    small.enter(small.team(), small.restore, COPY)
    server.admin.reveal(small.restore)
    board = server.admin.leaderboard(small.restore)
    assert [(row["rank"], row["points"]) for row in board["rows"]] == [(None, None)]
    assert (board["pending"], winner(small, small.restore)) == (1, None)
