import pytest

from sequester.cli import app
from sequester.errors import Refusal
from tests.support.challenges import detector


def test_code_on_a_base_is_not_sent_without_its_command():
    arguments = ["submit", "haze/detect/test", "--base=python", "--add=code", "--name=a", "--external-data=none"]
    with pytest.raises(Refusal, match="say what to run"):
        app(arguments, standalone_mode=False)


def test_nothing_is_uploaded_for_a_closed_phase_or_with_no_quota(small, monkeypatch):
    closed = {"restore": {"phases": {"test": {"closes": "2020-01-01T00:00:00Z"}}}}
    team = small.apply(wait=False, phase={"submissions_total": 1}, tracks=closed).team()
    small.enter(team, small.detect, detector())
    before, image = team.storage(small.slug), small.image(f"{detector()} # another")
    monkeypatch.setenv("SEQUESTER_URL", team.url)
    monkeypatch.setenv("SEQUESTER_TOKEN", team.token)

    def submit(phase, *options):
        app(["submit", phase, str(image), "--name=a", "--external-data=none", *options], standalone_mode=False)

    own = f"/challenges/{small.slug}/team"
    details = {"affiliation": "A lab", "contact": "lab@example.org"}
    team.request("PUT", own, json=details | {"tracks": ["restore"]})
    with pytest.raises(Refusal, match=r"has not entered the track detect\..* Nothing was sent"):
        submit(small.detect)
    team.request("PUT", own, json=details | {"tracks": None})
    for phase, advice in (small.restore, "closed at 2020-01-01"), (small.detect, "used all your submissions"):
        with pytest.raises(Refusal, match=advice):
            submit(phase)
    assert team.storage(small.slug) == before
    submit(small.detect, "--sample-only")
    assert len(team.submissions(small.detect)) == 2
