import pytest

from sequester.errors import Refusal
from tests.support.challenges import detector
from tests.support.datasets import noise, write

ONE_TRACK = {"tracks": {"restore": None}}
LATER = "2090-01-01T23:59:59-12:00"


def phase(small, track="detect"):
    return next(p for p in small.server.client().get(f"/challenges/{small.slug}")["phases"] if p["track"] == track)


def test_a_stale_file_does_not_undo_a_moved_deadline_unasked(small):
    server, token = small.apply(**ONE_TRACK).server, small.server.admin.token
    assert server.json("deadline", small.detect, "--closes", LATER, token=token)["settings"]["closes"] == LATER
    refused = server.run("apply", small.edit(title="Another").file, token=token)
    assert refused.returncode == 1 and "would undo" in refused.stderr
    assert phase(small)["settings"]["closes"] == LATER
    assert [change.split()[1] for change in small.apply().revision["undoes"]] == ["tracks.detect.phases.test.closes"]
    assert small.apply(title="A third").revision["undoes"] == []


def test_a_deadline_with_no_offset_or_before_the_opening_is_refused(small):
    path = f"/challenges/{small.apply(**ONE_TRACK).slug}/tracks/detect/phases/test/window"
    for window, message in (
        ({"closes": "2090-01-01"}, "anywhere on Earth"),
        ({"opens": LATER, "closes": LATER}, "before"),
    ):
        with pytest.raises(Refusal, match=message):
            small.server.admin.request("PATCH", path, json=window)


def test_a_release_that_unseals_a_phase_says_so(small):
    small.apply(phase={"results": None}, **ONE_TRACK).apply(dataset={"release": "everything"})
    said = " ".join(small.revision["warnings"])
    assert "makes its scores public" in said and "lets teams download them" in said


def test_logs_on_new_images_wait_until_those_are_released(small):
    team = small.apply(dataset={"release": "images"}, **ONE_TRACK).team()
    entry = small.enter(team, small.detect, f"echo seen; {detector()}")
    assert entry["runs"][-1]["log"] == "seen\n"
    write(small.folder, {"images/original00.png": noise(99)})
    small.apply(phase={"opens": LATER})
    assert [run for run in team.submission(entry["id"])["runs"] if not run["sample"]] == []


def test_a_reveal_is_refused_while_the_tracks_final_on_the_same_images_is_open(small):
    small.apply(tracks={"restore": None, "detect": {"phases": {"final": {"dataset": "photos"}}}})
    with pytest.raises(Refusal, match=r"shares images with .*/final"):
        small.server.admin.reveal(small.detect, anyway=True)
    small.apply(tracks={"detect": {"phases": {"final": {"closes": "2020-01-01T00:00:00Z"}}}})
    unasked = small.server.run("reveal", small.detect, token=small.server.admin.token)
    assert unasked.returncode == 1 and "hints at results that are sealed" in unasked.stderr
    assert small.server.json("reveal", small.detect, "--yes", token=small.server.admin.token)["revealed_at"]


def test_a_phase_that_is_added_again_starts_open(small):
    table = small.apply(**ONE_TRACK).tables["tracks"]["detect"]
    small.server.admin.reveal(small.detect)
    small.apply(tracks={"detect": None}).apply(tracks={"detect": table})
    assert (phase(small)["state"], phase(small)["revealed_at"]) == ("open", None)
