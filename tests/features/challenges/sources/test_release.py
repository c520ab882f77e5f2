import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sequester.errors import Refusal
from tests.support.challenges import ITEMS, values
from tests.support.datasets import write


def downloaded(small, team):
    target = small.folder / "download.zip"
    team.download(small.slug, "photos", target)
    with zipfile.ZipFile(target) as archive:
        assert archive.testzip() is None
        return archive.namelist()


def test_released_images_have_random_names_that_predictions_use(small):
    team = small.apply(dataset={"release": "images"}).team()
    names = downloaded(small, team)
    assert len(names) == ITEMS and names == sorted(names) and not any("original" in name for name in names)
    assert values(small.predict(team, names=[Path(name).stem for name in names]))["map@0.5"] == 1
    with pytest.raises(Refusal, match="original00"):
        small.predict(team)


def test_secret_data_and_data_of_an_unopened_phase_cannot_be_downloaded(small):
    team = small.apply().team()
    with pytest.raises(Refusal, match="releases no dataset"):
        downloaded(small, team)
    small.apply(dataset={"release": "images"}, phase={"opens": datetime(2999, 1, 1, tzinfo=UTC)})
    with pytest.raises(Refusal, match="when its phase opens"):
        downloaded(small, team)


def test_pictures_that_a_released_dataset_does_not_use_stay_behind(small):
    write(small.folder, {f"{folder}/hidden.png": None for folder in ("images", "clean", "labels")})
    dataset = {"release": "everything", "unlabelled": "skip"}
    names = downloaded(small, small.apply(dataset=dataset, tracks={"restore": None}).team())
    each = ("images/{}.png", "reference/{}.png", "truth/{}.xml")
    assert names == [path.format(name) for path in each for name in small.names]
