"""Run with -s to see the coverage that docs/protocols.md reports."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from sequester.datasets.reading import import_dataset
from sequester.spec.tracks import TrackSpec
from sequester.stats.cells import measure
from sequester.stats.standings import Entry, rank
from sequester.storage.store import Store
from sequester.values import ItemValues
from tests.support.datasets import dataset, noise
from tests.support.simulated_videos import classified, detected

SETS = 400
POPULATION = 20_000  # videos
WEAK, FAIR, STRONG = (-2, -1.7), (0, 0.3), (1.2, 2)  # the skill of a baseline, and of an entry


@pytest.mark.parametrize(
    ("metric", "videos", "classes", "skills"),
    [
        ("map@0.5", 12, 3, FAIR),
        ("map@0.5", 30, 6, FAIR),
        ("map@0.5", 92, 20, FAIR),
        ("map@0.5", 92, 20, WEAK),
        ("map@0.5", 92, 20, STRONG),
        ("map@0.5", 150, 8, FAIR),
        ("map@0.5", 60, 1, STRONG),
        ("lrap", 12, 3, FAIR),
        ("lrap", 30, 6, FAIR),
        ("lrap", 92, 20, FAIR),
        ("lrap", 92, 20, STRONG),
    ],
)
def test_intervals_cover_the_truth_about_95_times_in_100(metric, videos, classes, skills):
    rng = np.random.default_rng(2019)
    simulate = classified if metric == "lrap" else detected
    truth, evidence = simulate(rng, POPULATION, classes, skills)
    population = [measure(each, truth, [metric], resamples=0)[0].per_class for each in evidence]

    covered = []
    for _ in range(SETS):
        truth, evidence = simulate(rng, videos, classes, skills)
        covered.append(covers(evidence, truth, metric, population))
    check(f"{metric}, {videos} videos, {classes} classes, {skills}", covered)


def held(interval, true):
    return interval[0] <= true <= interval[1]


def pooled_cell(evidence, truth, metric):
    """The entry's cell for the whole dataset. `evidence` is the baseline's, and then the entry's."""
    plain, enhanced = (measure(each, truth, [metric], judge="judge", pooled=True) for each in evidence)
    entries = [Entry("0", None, "identity", 0, plain), Entry("1", "a", "x", 1, enhanced)]
    return rank(entries, TrackSpec(protocol="restoration", metrics=[metric]))[0].cells[-1]


def covers(evidence, truth, metric, population):
    """Whether the two intervals hold the population's value and gain, for the classes that the set has."""
    cell = pooled_cell(evidence, truth, metric)
    present = [truth.classes[label] for label in np.unique((truth.boxes or truth.objects).label)]
    before, after = (np.mean([true[name] for name in present]) for true in population)
    return held(cell.interval, after), held(cell.gain_interval, after - before)


def check(label, covered):
    of_value, of_gain = np.mean(covered, axis=0)
    print(f"\n{label}: value {of_value:.1%}, gain {of_gain:.1%}")
    assert 0.91 <= of_value <= 0.99
    assert 0.91 <= of_gain <= 0.99


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    """Twenty scenes as the reader groups them from files alone, with each item's scene."""
    names = {
        "one image a scene": "{scene}",
        "ten haze levels a scene": "{scene}_{level}",
        "each scene in three collections": "{collection}/{scene}",
    }
    found = {}
    for layout, name in names.items():
        files = {}
        for scene, level, collection in product(range(20), range(10), ("fog", "rain", "snow")):
            path = name.format(scene=scene, level=level, collection=collection)
            files |= {f"images/{path}.png": None, f"reference/{path.partition('_')[0]}.png": noise(scene)}
        root = tmp_path_factory.mktemp("scenes")
        spec = dataset(root, "images", files, folders=["collection"] * ("/" in name))
        truth = import_dataset(spec, Store(root / "store")).truth
        found[layout] = truth, [int(item.name.rpartition("/")[2].partition("_")[0]) for item in truth.items]
    return found


@pytest.mark.parametrize("layout", ["one image a scene", "ten haze levels a scene", "each scene in three collections"])
def test_intervals_of_psnr_cover_the_truth_however_often_a_scene_is_shown(layouts, layout):
    rng, (truth, scene), covered = np.random.default_rng(2019), layouts[layout], []
    for _ in range(SETS):
        plain = rng.normal(20, 3, 20)[scene] + rng.normal(0, 1, len(scene))
        enhanced = plain + rng.normal(2, 1, 20)[scene] + rng.normal(0, 0.3, len(scene))
        cell = pooled_cell([ItemValues({"psnr": each}) for each in (plain, enhanced)], truth, "psnr")
        covered.append([held(cell.interval, 22), held(cell.gain_interval, 2)])
    check(f"psnr, {layout}", covered)


def test_the_pooled_interval_of_map_covers_the_truth_where_videos_span_collections():
    rng, covered = np.random.default_rng(2019), []
    truth, evidence = detected(rng, POPULATION, 3, FAIR)
    population = [measure(each, truth, ["map@0.5"], resamples=0)[0].per_class for each in evidence]
    for _ in range(SETS):
        truth, evidence = detected(rng, 30, 3, FAIR)
        spread = [replace(item, collection=str(at % 3)) for at, item in enumerate(truth.items)]
        covered.append(covers(evidence, replace(truth, items=spread), "map@0.5", population))
    check("map@0.5, each video in three collections", covered)


@pytest.mark.parametrize("rule", ["ordered", "points"])
@pytest.mark.parametrize("layout", ["one image a scene", "each scene in three collections"])
def test_rank_ranges_cover_the_true_ranks(layouts, layout, rule):
    """The last team sends the third team's outputs, so each of the two may be third or fourth."""
    rng, (truth, scene), covered = np.random.default_rng(2019), layouts[layout], []
    track = TrackSpec(protocol="restoration", metrics=["psnr"], rule=rule)
    for _ in range(SETS):
        plain = rng.normal(20, 3, 20)[scene]
        values = [plain + rng.normal(gain, 1, 20)[scene] + rng.normal(0, 0.3, len(scene)) for gain in (2, 1.9, 1.7, 1)]
        rows = [(None, plain), *zip("abce", values, strict=True), ("d", values[2])]
        entries = [
            Entry(team or "", team, "identity", at, measure(ItemValues({"psnr": own}), truth, ["psnr"], pooled=True))
            for at, (team, own) in enumerate(rows)
        ]
        ranges = {row.key: row.rank_range for row in rank(entries, track)}
        true_ranks = {"a": [1], "b": [2], "c": [3, 4], "d": [3, 4], "e": [5]}
        covered.append([all(held(ranges[team], true) for true in own) for team, own in true_ranks.items()])
    least = np.mean(covered, axis=0).min()
    print(f"\nrank ranges, {rule}, {layout}: {least:.1%} for the least covered team")
    assert least >= 0.93
