from datetime import UTC, datetime

import pytest

from tests.support.challenges import detector, when_hidden
from tests.support.datasets import refusal
from tests.support.servers import eventually


@pytest.mark.parametrize("end", ["close", "reveal"])
def test_after_a_phase_ends_only_an_organizer_can_cancel_a_running_entry(small, end):
    admin, team = small.server.admin, small.apply(tracks={"restore": None}).team()
    number = small.send(team, small.detect, when_hidden("sleep 300", detector()))["id"]
    eventually(lambda: team.submission(number)["status"] == "running")
    if end == "close":
        small.apply(phase={"closes": datetime.now(UTC)}, wait=False)
    else:
        admin.reveal(small.detect)
    fixed = f"{small.detect} has closed, so its entries are fixed. Only organizers can cancel one."
    assert refusal(team.cancel, number) == fixed
    assert team.submission(number)["status"] == "running"
    assert admin.cancel(number)["failure"] == "cancelled"


def test_a_team_can_cancel_a_sample_run_after_the_close(small):
    team = small.apply(tracks={"restore": None}).team()
    number = small.send(team, small.detect, "sleep 300", sample_only=True)["id"]
    small.apply(phase={"closes": datetime.now(UTC)}, wait=False)
    assert team.cancel(number)["failure"] == "cancelled"
