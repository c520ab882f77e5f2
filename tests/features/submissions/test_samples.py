"""What a sample run may tell, and to whom."""

import pytest

from tests.support.challenges import COPY, ITEMS, detector
from tests.support.datasets import refusal, write

ONE_TRACK = {"detect": None}


def projected_items(client, number):
    """Work out the size of the set from the times of a sample run, which has 4 images."""
    run = client.submission(number)["runs"][0]
    return pytest.approx(4 * run["projected_seconds"] / run["seconds"])


def accept_terms(small, team):
    path = f"/challenges/{small.slug}/terms"
    team.post(path, {"version": team.get(path)["version"]})


def test_the_projected_time_hides_the_exact_size_of_a_secret_set(small):
    team = small.apply(wait=False, tracks=ONE_TRACK).team()
    number = small.enter(team, small.restore, COPY, sample_only=True)["id"]
    assert projected_items(team, number) == 16
    assert projected_items(small.server.admin, number) == ITEMS
    small.apply(wait=False, dataset={"release": "images"})
    assert projected_items(team, number) == ITEMS


def test_the_outputs_and_the_log_of_a_released_sample_wait_for_the_terms(small, tmp_path):
    write(small.folder, {f"public/{name}.png": None for name in "abcd"})
    public = {"public": {"format": "images", "images": "public", "release": "images"}}
    small.apply(wait=False, terms="Research only.", datasets=public, track={"sample": "public"}, tracks=ONE_TRACK)
    team = small.team()
    done = small.enter(team, small.restore, f"echo seen; {COPY}", sample_only=True)
    assert "Accept the terms" in refusal(team.download_sample_outputs, done["id"], tmp_path / "outputs")
    [run] = done["runs"]
    assert (run["log"], run["withheld"]) == (None, True) and "Accept the terms" in run["detail"]
    accept_terms(small, team)
    team.download_sample_outputs(done["id"], tmp_path / "outputs")
    assert sorted(file.name for file in (tmp_path / "outputs").iterdir()) == ["0.png", "1.png", "2.png", "3.png"]
    assert team.submission(done["id"])["runs"][0]["log"] == "seen\n"


def test_a_log_on_released_images_waits_for_the_terms_and_the_bundled_sample_does_not(small, tmp_path):
    team = small.apply(wait=False, terms="Research only.", dataset={"release": "images"}).team()
    done = small.enter(team, small.detect, f"ls /input | wc -l; {detector()}")
    assert [run["log"] for run in done["runs"]] == ["4\n", None]
    team.download_sample_outputs(done["id"], tmp_path / "outputs")
    accept_terms(small, team)
    assert [run["log"] for run in team.submission(done["id"])["runs"]] == ["4\n", f"{ITEMS}\n"]
