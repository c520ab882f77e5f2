import pytest

from sequester.errors import Refusal
from sequester.plugins.metrics import metric_named


@pytest.mark.parametrize(
    ("task", "metrics"),
    [
        ("detection", ["map@0.5", "map@0.05", "map@0.75", "map@1", "coco-ap"]),
        ("classification", ["lrap", "m1", "m2"]),
        ("restoration", ["psnr", "ssim"]),
    ],
)
def test_each_metric_has_its_task(task, metrics):
    assert {metric_named(metric).task for metric in metrics} == {task}


@pytest.mark.parametrize(
    "typed", ["map@0.50", "mAP@0.5", "map@.5", "map@0,5", "AP50", "map@50", " map@0.5", "map@00.5"]
)
def test_a_second_spelling_is_refused_with_the_first(typed):
    with pytest.raises(Refusal, match=r"Write 'map@0\.5'"):
        metric_named(typed)


@pytest.mark.parametrize(
    "typed", ["map", "map@", "map@0", "map@1.5", "map@-0.5", "map@nan", "map@5e-1", "map@0.5:0.95", "map@0.\u0665"]
)
def test_a_threshold_must_be_one_plain_number_in_range(typed):
    with pytest.raises(Refusal, match="above 0 and up to 1"):
        metric_named(typed)


@pytest.mark.parametrize(
    ("typed", "advice"),
    [("PSNR", "mean 'psnr'"), ("coco_ap", "mean 'coco-ap'"), ("map@1.0", "'map@1'"), ("", "map@0.5, coco-ap")],
)
def test_an_unknown_name_gets_a_suggestion(typed, advice):
    with pytest.raises(Refusal, match=advice):
        metric_named(typed)
