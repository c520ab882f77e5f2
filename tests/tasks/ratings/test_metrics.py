import numpy as np
import pytest

from sequester.stats.bootstrap import interval
from sequester.stats.cells import measure
from sequester.stats.raters import agreement, weights
from sequester.tasks.ratings.metrics import UNRATED
from sequester.values import Item, Ratings, Truth

METRICS = ["rating", "unweighted-rating"]


def cells(item, rater, rating, weight=None):
    truth = Truth([Item(str(at), 8, 8, str(at)) for at in range(max(item) + 1)])
    weight = np.ones(len(item)) if weight is None else weight
    return measure(Ratings(len(set(rater)), *map(np.array, (item, rater, rating, weight))), truth, METRICS)


def test_a_slower_answer_with_the_same_rating_gives_a_smaller_score():
    weight = weights(np.array([500, 1000, 3000]))
    assert weight == pytest.approx([4 / 3, 1, 1 / 2])
    scores = [[cell.value for cell in cells([0], [0], [2], [each])] for each in weight]
    assert np.array(scores) == pytest.approx(np.array([[8 / 3, 2], [2, 2], [1, 2]]))


def test_the_mean_is_taken_per_item_and_then_over_items():
    assert cells([0, 0, 0, 1], [0, 1, 2, 0], [2, 2, 2, -1])[0].value == pytest.approx(0.5)


def test_ratings_to_come_have_cells_with_no_value():
    assert [cell.value for cell in measure(UNRATED, Truth([Item("a", 8, 8, "a")]), METRICS)] == [None, None]


def test_under_ten_raters_there_is_no_interval():
    item, rater = np.indices((30, 9)).reshape(2, -1)
    assert cells(item, rater, item % 3)[0].resamples is None


@pytest.mark.parametrize(("of_items", "of_raters"), [(0.7, 0), (0, 0.7), (0.5, 0.5)])
def test_intervals_cover_the_truth_whether_items_or_simulated_raters_vary(of_items, of_raters):
    random = np.random.default_rng(0)
    item, rater = np.indices((20, 12)).reshape(2, -1)
    covered = 0
    for _ in range(60):
        felt = random.normal(0, of_items, 20)[item] + random.normal(0, of_raters, 12)[rater]
        rating = np.clip(np.rint(felt + random.normal(0, 0.5, len(item))), -2, 2).astype(int)
        low, high = interval(cells(item, rater, rating)[0].resamples)
        covered += low <= 0 <= high
    assert covered >= 54


def test_agreement_is_krippendorffs_alpha():
    # The example with missing values in his "Computing Krippendorff's Alpha-Reliability".
    coders = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    rated = [(str(unit), int(value)) for coder in coders for unit, value in enumerate(coder) if value != "."]
    assert agreement(*zip(*rated, strict=True)) == pytest.approx(0.849, abs=0.0005)
    assert agreement([], []) is None
