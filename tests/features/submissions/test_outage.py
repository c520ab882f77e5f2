import pytest

from sequester.errors import Outage
from sequester.features.challenges import service as challenges
from sequester.features.submissions.schemas import NewSubmission
from sequester.features.submissions.service import submit
from sequester.features.teams.roles import identify
from sequester.infra.blobs import store
from sequester.infra.database import transaction
from tests.support.datasets import away_once
from tests.support.servers import inside


def test_predictions_that_meet_an_outage_are_not_refused_as_faulty_and_can_be_sent_again(small, monkeypatch):
    team = small.apply(dataset={"release": "everything"}, tracks={"restore": None}).team()
    new = {"name": "entry", "external_data": "none"}
    new["predictions"] = team.send_predictions(small.slug, small.predictions())
    with inside(small.server.env), pytest.raises(Outage), transaction() as db:
        away_once(store(), monkeypatch)
        viewer = identify(db, small.slug, team.token)
        submit(db, viewer, challenges.phase(db, viewer.challenge, *small.detect.split("/")[1:]), NewSubmission(**new))
    assert team.wait(team.submit(small.detect, **new)["id"])["status"] == "scored"
