import numpy as np
import pytest
from sklearn.metrics import label_ranking_average_precision_score

from sequester.errors import Refusal
from sequester.stats.bootstrap import Scope, interval
from sequester.stats.cells import measure
from sequester.tasks.classification import metrics
from sequester.values import ClassScores, Objects, Truth
from tests.support.random_boxes import items

SYNSETS = np.zeros((3, 1000), bool)
SYNSETS[0, 7] = SYNSETS[1, 7:10] = SYNSETS[2, 100:220] = True


def crops(label, sequence=None, synsets=SYNSETS):
    rows = np.arange(len(label))
    sequence = rows if sequence is None else np.array(sequence)
    return Truth(items(len(label)), objects=Objects(["one", "three", "many"], synsets, rows, np.array(label), sequence))


def answering(*best):
    scores = np.zeros((len(best), 1000), np.float32)
    for row, synsets in zip(scores, best, strict=True):
        row[synsets] = np.arange(len(synsets), 0, -1)
    return ClassScores(scores)


@pytest.mark.parametrize("levels", [1, 4, 50, 10**6])
def test_lrap_equals_scikit_learn(levels):
    rng = np.random.default_rng(levels)
    label = np.arange(60) % 3
    scores = rng.integers(levels, size=(60, 1000)) + SYNSETS[label] * (levels // 2)
    [cell] = measure(ClassScores(scores.astype(np.float32)), crops(label), ["lrap"])
    assert cell.value == pytest.approx(label_ranking_average_precision_score(SYNSETS[label], scores), abs=1e-12)
    assert cell.per_class["many"] == pytest.approx(
        label_ranking_average_precision_score(SYNSETS[label][2::3], scores[2::3])
    )


def test_lrap_averages_frames_then_sequences_then_classes():
    evidence = answering([7], [7], [1, 2, 3, 7], [1, 7], [7, 8, 9])
    [cell] = measure(evidence, crops([0, 0, 0, 0, 1], sequence=[0, 0, 0, 1, 2]), ["lrap"])
    assert cell.per_class == pytest.approx({"one": ((1 + 1 + 1 / 4) / 3 + 1 / 2) / 2, "three": 1})
    assert cell.value == pytest.approx((0.625 + 1) / 2)


def test_a_sequence_keeps_its_weight_in_every_resample():
    score = metrics.scorer(answering([7], [1, 7], [7, 8, 9]), crops([0, 0, 1]), ["lrap"])
    drawn = np.array([[0], [1], [2]], np.uint8)
    assert score(Scope("all", np.arange(3), drawn))["lrap"].resamples == pytest.approx([(0.5 * 0.5 + 2) / 2.5])


@pytest.mark.parametrize(
    ("label", "best", "m1", "m2"),
    [
        (0, [1, 2, 3, 4, 7], 1, 1),
        (0, [1, 2, 3, 4, 5, 7], 0, 0),
        (1, [7, 8, 1, 2, 3, 9], 1, 0),
        (1, [7, 1, 8, 2, 9], 1, 1),
        (2, [100, 101, 102, 103, 1, 104], 1, 0),
        (2, [100, 101, 102, 103, 104], 1, 1),
        (2, [], 0, 0),
    ],
)
def test_m1_wants_one_synset_in_the_top_five_and_m2_all_that_fit(label, best, m1, m2):
    assert [cell.value for cell in measure(answering(best), crops([label]), ["m1", "m2"])] == [m1, m2]


@pytest.mark.parametrize(("best", "expected"), [([7], (30 / 33, 1)), ([1, 2, 3, 4, 5], (0, 3 / 33))])
def test_thirty_like_answers_leave_room_for_another_by_the_rule_of_three(best, expected):
    [cell] = measure(answering(*[best] * 30), crops([0] * 30), ["m1"])
    assert interval(cell.resamples) == pytest.approx(expected, abs=0.002)


def test_scoring_leaves_the_evidence_as_it_was():
    evidence = answering([7])
    measure(evidence, crops([0]), ["m1"])
    assert np.array_equal(evidence.scores, answering([7]).scores)


def test_a_collection_without_objects_has_no_value():
    truth = Truth(items(2, collections=("a", "b")), objects=crops([0]).objects)
    assert [cell.value for cell in measure(answering([7]), truth, ["lrap", "m1"])] == [1, 1, None, None]


def test_nan_scores_and_a_class_without_synsets_are_refused():
    with pytest.raises(Refusal, match="not finite"):
        measure(ClassScores(np.full((1, 1000), np.nan)), crops([0]), ["lrap"])
    with pytest.raises(Refusal, match="'one' has no synsets"):
        measure(answering([7]), crops([0], synsets=SYNSETS & False), ["m2"])
