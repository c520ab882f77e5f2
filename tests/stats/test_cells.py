import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from sequester.errors import Refusal
from sequester.stats.bootstrap import interval, scopes
from sequester.stats.cells import Measured, measure
from sequester.storage.packing import pack, unpack
from sequester.values import Item, ItemValues, Truth
from tests.support.random_boxes import items, random_boxes


def psnr(values, listed, **options):
    return measure(ItemValues({"psnr": np.array(values, float)}), Truth(listed), ["psnr"], **options)


@pytest.mark.parametrize(
    ("collections", "pooled", "expected"),
    [
        (("uav", "glider"), False, {"glider": 3, "uav": 2}),
        (("uav", "glider"), True, {"glider": 3, "uav": 2, "all": 2.5}),
        (("uav",), True, {"uav": 2.5}),
        (("all", "uav"), False, {"uav": 3, "all": 2.5}),
    ],
)
def test_there_is_a_cell_for_each_collection_and_all_means_everything(collections, pooled, expected):
    cells = psnr([1, 2, 3, 4], items(4, collections), pooled=pooled)
    assert [(cell.collection, cell.value) for cell in cells] == list(expected.items())


def test_resamples_need_ten_groups_however_many_frames():
    [few], [enough] = (psnr(range(count), items(count, per_group=5)) for count in (45, 50))
    assert (few.groups, few.resamples) == (9, None)
    assert (enough.groups, enough.resamples.shape, enough.resamples.dtype) == (10, (1000,), np.float32)
    assert psnr(range(50), items(50), resamples=0)[0].resamples is None


def test_resamples_are_paired_across_submissions():
    values = np.random.default_rng(0).normal(25, 3, 30)
    [one], [other] = psnr(values, items(30)), psnr(values + 0.1, items(30))
    assert one.resamples.std() > 0.3
    assert other.resamples - one.resamples == pytest.approx(0.1, abs=1e-5)


@pytest.mark.parametrize("count", [10, 25, 400])
def test_the_interval_of_a_plain_mean_is_students(count):
    values = np.random.default_rng(count).normal(25, 3, count)
    [cell] = psnr(values, items(count), resamples=20_000)
    low, high = ttest_1samp(values, 0).confidence_interval()
    assert interval(cell.resamples) == pytest.approx((low, high), abs=0.03 * (high - low))


def test_each_collection_is_drawn_by_itself_and_at_its_own_size():
    a, b, pooled = scopes(items(60, ("a", "b"), per_group=2), pooled=True, resamples=200)
    assert (a.weights.sum(axis=0) == 15).all()
    assert not np.array_equal(a.weights, b.weights)
    for part in (a, b):
        inside = part.group >= 0
        assert np.array_equal(pooled.weights[pooled.group[inside]], part.weights[part.group[inside]])


def test_a_group_that_is_in_several_collections_is_drawn_once():
    places = [(collection, scene) for collection in ("fog", "rain") for scene in range(12)]
    listed = [Item("", 1, 1, str(scene), collection) for collection, scene in [*places, ("rain", "its own")]]
    fog, rain, pooled = scopes(listed, pooled=True, resamples=200)
    assert (fog.groups, rain.groups, pooled.groups) == (12, 13, 13)
    assert np.array_equal(fog.weights[fog.group[:12]], rain.weights[rain.group[12:24]])
    assert np.array_equal(pooled.weights[pooled.group[12:]], rain.weights[rain.group[12:]])


def test_many_collections_of_one_group_give_no_false_certainty():
    values = np.random.default_rng(0).normal(25, 3, 20)
    pooled = psnr(values, items(20, [str(at) for at in range(20)]), pooled=True)[-1]
    assert interval(pooled.resamples) == pytest.approx(ttest_1samp(values, 0).confidence_interval(), abs=0.3)


def test_another_process_draws_the_same_resamples_and_loads_no_heavy_library():
    script = """if True:
        import sys
        from sequester.stats import bootstrap, cells, standings
        from sequester.tasks import classification, restoration
        from sequester.values import Item
        assert not {"scipy", "skimage", "torch", "cv2"} & set(sys.modules)
        print(bootstrap.scopes([Item("", 1, 1, str(at)) for at in range(12)], False, 5)[0].weights.tolist())
    """
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == str(scopes(items(12), False, 5)[0].weights.tolist())


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_value_that_is_not_finite_becomes_none(bad):
    assert [cell.value for cell in psnr([bad] + [1] * 23, items(24, ("a", "b")))] == [None, 1]


def test_resamples_stay_finite_where_one_group_has_all_the_truth():
    truth, found = random_boxes(0, images=2)
    [cell] = measure(found, Truth(items(12), truth.boxes), ["map@0.5"])
    assert ((cell.resamples >= 0) & (cell.resamples <= 1)).all()


def test_cells_survive_packing():
    truth, found = random_boxes(0)
    [cell] = measure(found, truth, ["map@0.5"], judge="yolo")
    back = unpack(pack(cell), Measured)
    assert np.array_equal(back.resamples, cell.resamples)
    assert vars(back) | {"resamples": None} == vars(cell) | {"resamples": None}


def test_a_metric_of_another_task_and_missing_labels_are_refused():
    truth, found = random_boxes(0)
    with pytest.raises(Refusal, match="lrap is a classification metric"):
        measure(found, truth, ["lrap"])
    with pytest.raises(Refusal, match="needs labelled boxes"):
        measure(found, Truth(truth.items), ["map@0.5"])
