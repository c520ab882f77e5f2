"""A track has one list of classes."""

import json

import pytest

from sequester.errors import Refusal
from tests.support.challenges import BOX, values
from tests.support.datasets import voc, write

CLASSES = ["bus", "car", "van"]


@pytest.fixture
def streets(small):
    """Cars are in both phases. By themselves, the first would give them the number 2, and the second 1."""
    track = small.tables["tracks"]["detect"] | {"phases": {}}
    small.tables["tracks"] = {"detect": track}
    for name, other, left in (("test", "bus", 40), ("final", "van", 44)):
        labels = voc(("car", *BOX), (other, left, 4, 60, 20))
        write(small.folder, {f"{name}/images/a.png": None, f"{name}/labels/a.xml": labels})
        files = {"images": f"{name}/images", "truth": f"{name}/labels"}
        small.tables["datasets"][name] = {"format": "voc", "release": "everything"} | files
        track["phases"][name] = {"dataset": name}
    row = {"image_id": "a", "category_id": 2, "bbox": [8, 8, 22, 22], "score": 0.9}
    small.cars = write(small.folder, {"cars.json": json.dumps([row])}) / "cars.json"
    return small


@pytest.mark.parametrize("phase", ["test", "final"])
def test_a_number_means_the_same_class_in_every_phase_on_the_server_and_in_try(streets, phase):
    team, path = streets.apply().team(), f"{streets.slug}/detect/{phase}"
    upload = team.send_predictions(streets.slug, streets.cars)
    entry = team.wait(team.submit(path, name="entry", external_data="none", predictions=upload)["id"])
    tried = streets.server.json("try", streets.file, f"detect/{phase}", streets.cars)
    assert values(entry)["map@0.5"] == values(tried)["map@0.5"] == 0.5
    assert team.phase(path)["classes"] == CLASSES


def test_a_new_class_moves_no_number_that_teams_have_used(streets):
    team = streets.apply().team()
    upload = team.send_predictions(streets.slug, streets.cars)
    team.wait(team.submit(streets.detect, name="entry", external_data="none", predictions=upload)["id"])
    write(streets.folder, {"final/labels/a.xml": voc(("car", *BOX), ("bike", 44, 4, 60, 20))})
    streets.apply()
    assert team.phase(streets.detect)["classes"] == [*CLASSES, "bike"]


def test_class_names_that_disagree_are_refused(streets):
    write(streets.folder, {"test.names": "bus\ncar\n", "final.names": "car\nvan\n"})
    with pytest.raises(Refusal, match=r"one list of classes .* class 1 is 'bus', not 'car' as in 'final'"):
        streets.apply(datasets={name: {"class_names": f"{name}.names"} for name in ("test", "final")})
