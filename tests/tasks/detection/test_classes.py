import numpy as np

from sequester.datasets.aliases import unreachable
from sequester.tasks.detection.evidence import renamed
from sequester.values import Detections


def one_of_each(names):
    rows = np.arange(len(names))
    return Detections(names, rows, rows, np.zeros((len(names), 4)), rows / 10)


def test_aliases_come_first_then_letter_case_is_ignored_and_the_rest_dropped():
    theirs = one_of_each(["Motorbike", "kite", "CAR", "truck", "bus"])
    ours = renamed(theirs, {"motorbike": "motorcycle", "truck": "car", "bus": "car"}, ["bus", "Car", "Motorcycle"])
    assert [ours.classes[label] for label in ours.label] == ["Motorcycle", "Car", "Car", "Car"]
    assert ours.item.tolist() == [0, 2, 3, 4]
    assert ours.score.tolist() == [0, 0.2, 0.3, 0.4]


def test_an_exact_name_wins_over_one_in_another_case():
    assert renamed(one_of_each(["Crane", "crane"]), {}, ["crane", "Crane"]).label.tolist() == [1, 0]


def test_unreachable_names_what_the_judge_never_outputs():
    classes = ["bus", "car", "motorcycle", "pedestrian"]
    assert unreachable(["Car", "bus", "motorbike", "person"], {"person": "pedestrian", "bus": "car"}, classes) == [
        "bus",
        "motorcycle",
    ]
