import zipfile

import pytest

from sequester.errors import Refusal
from tests.support.challenges import detector, when_hidden


def test_a_detector_that_writes_no_file_fails_and_replaces_nothing(small):
    team = small.apply(tracks={"restore": None}).team()
    good, left = small.enter(team, small.detect, detector()), team.quota(small.detect)["submissions_left"]
    for script in ("true", when_hidden("true", detector())):
        assert small.enter(team, small.detect, script)["failure"] == "missing-output"
    assert [row["submission"] for row in team.leaderboard(small.detect)["rows"]] == [good["id"]]
    assert team.quota(small.detect)["submissions_left"] == left


def test_an_empty_zip_is_refused(small):
    team = small.apply(dataset={"release": "images"}, tracks={"restore": None}).team()
    zipfile.ZipFile(empty := small.folder / "empty.zip", "w").close()
    with pytest.raises(Refusal, match="no file of predictions"):
        team.submit(small.detect, name="a", external_data="none", predictions=team.send_predictions(small.slug, empty))


def test_a_sample_run_tells_how_many_files_and_boxes_it_wrote(small):
    team = small.apply(tracks={"restore": None}).team()
    image = small.image(f"{detector()}; sed -i p /output/*")
    arguments = ("submit", small.detect, image, "--name", "a", "--external-data", "none", "--sample-only", "--wait")
    assert "Files: 4. Boxes: 8." in small.server.run(*arguments, token=team.token).stderr
