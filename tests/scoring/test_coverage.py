"""Run with -s to see the coverage that docs/protocols.md reports."""

import numpy as np
import pytest

from sequester.scoring.cells import measure
from sequester.scoring.standings import Entry, rank
from sequester.spec.tracks import TrackSpec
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
    track = TrackSpec(protocol="ug2-2019-detection", metrics=[metric], rule="ordered")
    truth, evidence = simulate(rng, POPULATION, classes, skills)
    population = [measure(each, truth, [metric], resamples=0)[0].per_class for each in evidence]

    covered = []
    for _ in range(SETS):
        truth, evidence = simulate(rng, videos, classes, skills)
        plain, enhanced = (measure(each, truth, [metric], judge="judge") for each in evidence)
        [cell] = rank([Entry("0", None, "identity", 0, plain), Entry("1", "a", "x", 1, enhanced)], track)[0].cells
        before, after = (np.mean([true[name] for name in plain[0].per_class]) for true in population)
        ends = [(cell.interval, after), (cell.gain_interval, after - before)]
        covered.append([low <= true <= high for (low, high), true in ends])

    of_value, of_gain = np.mean(covered, axis=0)
    print(f"\n{metric}, {videos} videos, {classes} classes, {skills}: value {of_value:.1%}, gain {of_gain:.1%}")
    assert 0.91 <= of_value <= 0.99
    assert 0.91 <= of_gain <= 0.99
