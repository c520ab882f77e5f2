import numpy as np
import pytest
from sklearn.metrics import jaccard_score

from sequester.stats.bootstrap import interval
from sequester.stats.cells import measure
from sequester.tasks.segmentation import evidence, reference
from sequester.tasks.segmentation.evidence import Confusion, count, plain_count, renamed
from sequester.values import Labels, Truth
from tests.support.masks import mask
from tests.support.random_boxes import items

METRICS = ["miou", "pixel-accuracy"]


def truth_of(images, classes, ignored=(), collections=("all",)):
    arrays, none = {"ignored": np.isin(np.arange(classes), ignored).astype(float)}, np.empty(0, int)
    labels = Labels("segmentation", list(map(str, range(classes))), none, none, arrays=arrays)
    return Truth(items(images, collections), labels=labels)


def confusion_of(true, found, classes, counter=count):
    return evidence._joined(
        list(map(str, range(classes))), [counter(*pair, classes) for pair in zip(true, found, strict=True)]
    )


def test_both_metrics_and_each_class_equal_scikit_learn_on_the_pixels():
    true = np.array([mask(seed, 6) for seed in range(12)])
    found = np.array([np.where(mask(seed + 50, 2), own % 5, mask(seed + 99, 5)) for seed, own in enumerate(true)])
    confusion, truth = confusion_of(true, found, 5), truth_of(12, 5, collections=("day", "dusk"))
    assert np.array_equal(confusion.pixels, confusion_of(true, found, 5, plain_count).pixels)
    cells = measure(confusion, truth, METRICS, pooled=True)
    for (miou, accuracy), part in zip(
        zip(cells[::2], cells[1::2], strict=True), (slice(0, 12, 2), slice(1, 12, 2), slice(12)), strict=True
    ):
        kept = true[part] < 5
        ious = jaccard_score(true[part][kept], found[part][kept], average=None)
        assert [miou.value, *miou.per_class.values()] == pytest.approx([ious.mean(), *ious], abs=1e-12)
        assert accuracy.value == pytest.approx((true[part] == found[part])[kept].mean(), abs=1e-12)


@pytest.mark.parametrize(
    ("found", "ignored", "aliases", "expected"),
    [
        ([0, 0, 1, 1, 2], (), {}, 1),  # class 2 is only on an ignored pixel, and so is in neither
        ([0, 2, 1, 1, 0], (), {}, (1 / 2 + 1 + 0) / 3),  # it is only in the output, and counts as 0
        ([0, 2, 1, 1, 0], (2,), {}, (1 / 2 + 1) / 2),
        ([0, 2, 1, 1, 0], (), {"2": "a class that the dataset lacks"}, (1 / 2 + 1) / 2),
        ([0, 2, 1, 1, 0], (), {"2": "0"}, 1),
    ],
)
def test_the_mean_is_over_the_classes_that_occur(found, ignored, aliases, expected):
    truth = truth_of(1, 3, ignored)
    confusion = renamed(confusion_of(np.array([[0, 0, 1, 1, 3]]), np.array([found]), 3), aliases, truth.classes)
    assert measure(confusion, truth, ["miou"])[0].value == pytest.approx(expected)
    assert reference.value("miou", confusion, truth, [0]) == pytest.approx(expected)


def simulated(random, images):
    """Streets with ten classes, from common and large to rare and small. Some images are harder than others."""
    often, size = np.geomspace(1, 0.15, 10), np.geomspace(40_000, 1000, 10)
    item, true = np.nonzero(random.random((images, 10)) < often)
    pixels = size[true] * random.lognormal(0, 0.8, len(item))
    skill = np.linspace(2.5, 0, 10)[true] + random.normal(0, 0.7, images)[item] + random.normal(0, 0.7, len(item))
    right = pixels / (1 + np.exp(-skill))
    other = np.clip(true + random.choice([-1, 1], len(item)), 0, 9)
    columns = np.r_[item, item], np.r_[true, true], np.r_[true, other], np.r_[right, pixels - right].astype(int) + 1
    return Confusion(list(map(str, range(10))), *columns)


@pytest.mark.parametrize("images", [20, 100])
def test_intervals_cover_the_true_value(images):
    random, truth = np.random.default_rng(0), truth_of(images, 10)
    exact = [cell.value for cell in measure(simulated(random, 50_000), truth_of(50_000, 10), METRICS, resamples=0)]
    ends = np.array(
        [[interval(c.resamples) for c in measure(simulated(random, images), truth, METRICS)] for _ in range(400)]
    )
    covered = ((ends[..., 0] <= exact) & (exact <= ends[..., 1])).mean(axis=0)
    print(f"{images} images: {dict(zip(METRICS, covered.tolist(), strict=True))}")
    assert all(0.92 <= share <= 0.99 for share in covered)
