import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sequester.spec.tracks import TrackSpec
from sequester.stats.cells import Measured
from sequester.stats.standings import Entry, Standing, rank
from sequester.storage.packing import pack, unpack

PAPER = {"protocol": "ug2-2019-detection", "judges": ["yolo"]}
METRICS = TrackSpec(**PAPER).metrics
COLLECTIONS = ["glider", "ground", "uav"]
FIFTEEN = [("yolo", collection, metric) for collection in COLLECTIONS for metric in METRICS]
THREE = [("yolo", collection, "map@0.5") for collection in COLLECTIONS]
ONE = THREE[:1]
ORDERED = {"rule": "ordered", "metrics": ["map@0.5", "map@0.75"]}
TWO_METRICS = [("yolo", "all", metric) for metric in ORDERED["metrics"]]


def board(keys, values, noise=None, groups=50, **track):
    """`values` is by "team/algorithm", in the order of submission. A name with no team is a baseline."""
    entries = []
    for order, (key, row) in enumerate(values.items()):
        team, _, name = key.rpartition("/")
        cells = []
        for at, value in enumerate(row if isinstance(row, list) else [row] * len(keys)):
            resamples = None if noise is None or value is None else np.float32(value + noise(key, at))
            cells.append(Measured(*keys[at], value, groups, resamples))
        entries.append(Entry(key, team or None, name, order, cells))
    return {row.key: row for row in rank(entries[::-1], TrackSpec(**PAPER | track))}


def independent(spread):
    return lambda key, at: np.random.default_rng([at, *key.encode()]).normal(0, spread, 1000)


def ranks(rows):
    return [(key, row.rank) for key, row in rows.items()]


def points(rows):
    return {key: row.points for key, row in rows.items() if row.rank}


def test_ordered_goes_by_published_value_then_the_next_metric_then_the_earlier_submission():
    values = {"a/x": [0.50004, 0.1], "b/x": [0.49996, 0.2], "d/x": [0.4, 0.9], "c/x": [0.4, 0.9], "identity": 0.6}
    expected = [("b/x", 1), ("a/x", 2), ("d/x", 3), ("c/x", 4), ("identity", None)]
    assert ranks(board(TWO_METRICS, values, **ORDERED)) == expected
    assert ranks(board(TWO_METRICS, values, decimals=5, **ORDERED))[0] == ("a/x", 1)


def test_a_team_ranks_by_its_best_algorithm_and_its_rows_stay_together():
    rows = board(TWO_METRICS, {"a/weak": 0.1, "b/x": 0.5, "a/strong": 0.7, "a/fair": 0.6}, **ORDERED)
    assert ranks(rows) == [("a/strong", 1), ("a/fair", 1), ("a/weak", 1), ("b/x", 2)]


def test_ordered_ranks_on_the_pooled_cell():
    keys = [*THREE, ("yolo", "all", "map@0.5")]
    rows = board(keys, {"a/x": [0.9, 0.9, 0.1, 0.3], "b/x": [0.2, 0.2, 0.5, 0.4]}, **ORDERED)
    assert list(rows) == ["b/x", "a/x"]


def test_several_judges_rank_by_their_exact_mean_and_analysis_cells_do_not_rank():
    keys = [(judge, "all", "map@0.5") for judge in ("yolo", "ssd", "old")] + [("yolo", "all", "coco-ap")]
    values = {"a/x": [0.3, 0.0, 0, 0], "b/x": [0.1, 0.2, 1, 1], "c/x": [0.0, 0.4, 0, 0]}
    rows = board(keys, values, analysis_judges=["old"], **ORDERED)
    assert list(rows) == ["c/x", "a/x", "b/x"]
    assert [cell.ranked for cell in rows["a/x"].cells] == [True, True, False, False]


@pytest.mark.parametrize("rule", ["ordered", "points"])
@pytest.mark.parametrize("missing", [None, float("nan"), float("inf"), []])
def test_a_missing_value_is_never_ranked_nor_anyones_best(rule, missing):
    rows = board(ONE, {"a/lost": missing, "b/lost": missing, "b/x": 0.1, "identity": 0.0}, independent(0), rule=rule)
    assert ranks(rows) == [("b/x", 1), ("a/lost", None), ("b/lost", None), ("identity", None)]
    assert all(cell.value is cell.gain is cell.interval is None for cell in rows["a/lost"].cells)


@pytest.mark.parametrize("rule", ["ordered", "points"])
def test_a_collection_without_truth_decides_nothing(rule):
    rows = board(THREE, {"a/x": [None, 0.1, 0.3], "b/x": [None, 0.4, 0.1]}, rule=rule)
    assert ranks(rows) == [("b/x", 1), ("a/x", 2)]


@pytest.mark.parametrize("rule", ["ordered", "points"])
def test_boards_with_no_team_or_no_value_stand(rule):
    assert board(ONE, {}, rule=rule) == {}
    assert board(ONE, {"identity": 0.3}, rule=rule)["identity"].reference
    assert ranks(board(ONE, {"identity": None, "a/x": None}, rule=rule)) == [("a/x", None), ("identity", None)]


def test_the_papers_maximum_is_45_and_near_copies_earn_a_team_no_more_than_15():
    values = {"identity": 0.2, "a/1": 0.5, "a/2": 0.50001, "a/3": 0.49999, "b/x": 0.4}
    assert points(board(FIFTEEN, values, points_per="algorithm")) == {"a/1": 45, "a/2": 45, "a/3": 45, "b/x": 0}
    assert points(board(FIFTEEN, values)) == {"a/1": 15, "a/2": 15, "a/3": 15, "b/x": 0}


def test_near_copies_do_not_outvote_a_team_that_wins_more_cells():
    values = {"a/1": [0.5, 0.1, 0.1], "a/2": [0.5, 0.1, 0.1], "a/3": [0.5, 0.1, 0.1], "b/x": [0.1, 0.2, 0.2]}
    assert ranks(board(THREE, values))[0] == ("b/x", 1)
    assert ranks(board(THREE, values, points_per="algorithm"))[0] == ("a/1", 1)


def test_where_the_baseline_wins_the_best_of_the_rest_gains_the_point_unless_it_must_be_beaten():
    values = {"identity": 0.5, "a/x": 0.4, "b/x": 0.3, "clahe": 0.9}
    assert points(board(ONE, values)) == {"a/x": 1, "b/x": 0}
    assert points(board(ONE, values, must_beat_baseline=True)) == {"a/x": 0, "b/x": 0}


def test_a_black_entry_wins_no_cell_that_others_left_untouched():
    values = {"identity": 0.5, "a/untouched": 0.5, "b/untouched": 0.50001, "c/black": 0}
    assert points(board(ONE, values)) == {"a/untouched": 1, "b/untouched": 1, "c/black": 0}
    assert set(points(board(ONE, values, must_beat_baseline=True)).values()) == {0}


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    tenths=st.lists(st.lists(st.integers(0, 3), min_size=3, max_size=3), min_size=6, max_size=6),
    raised=st.tuples(st.integers(1, 5), st.integers(0, 2), st.integers(1, 3)),
    must_beat=st.booleans(),
    points_per=st.sampled_from(["team", "algorithm"]),
)
def test_raising_a_value_never_costs_its_team_a_point(tenths, raised, must_beat, points_per):
    # Counted by algorithm, a team's own tied algorithms each gain the point, and raising one ends that tie.
    teams = "aabbc" if points_per == "team" else "abcde"
    names, (row, cell, by) = ["identity", *(f"{team}/{at}" for at, team in enumerate(teams))], raised

    def earned():
        values = {name: [value / 10 for value in own] for name, own in zip(names, tenths, strict=True)}
        return board(THREE, values, must_beat_baseline=must_beat, points_per=points_per)[names[row]].points

    before = earned()
    tenths[row][cell] += by
    assert earned() >= before


def test_no_team_is_ranked_while_the_baseline_that_it_must_beat_is_missing():
    values = {"a/x": 0.1, "b/x": 0.2, "clahe": 0.9}
    assert {(row.rank, row.points) for row in board(ONE, values, must_beat_baseline=True).values()} == {(None, None)}
    assert points(board(ONE, values)) == {"b/x": 1, "a/x": 0}


def test_tied_teams_each_gain_the_point_and_then_go_by_mean_gain_and_submission():
    values = {"identity": 0.3, "a/x": [0.5, 0.1, 0.1], "c/x": [0.5, 0.2, 0.1], "b/x": [0.5, 0.1, 0.2]}
    rows = board(THREE, values, must_beat_baseline=True)
    assert [(key, row.rank, row.points) for key, row in rows.items()][:3] == [
        ("c/x", 1, 1),
        ("b/x", 2, 1),
        ("a/x", 3, 1),
    ]
    assert [cell.point for cell in rows["a/x"].cells] == [True, False, False]


def test_a_team_gathers_points_from_all_its_algorithms_but_none_from_the_pooled_cell():
    keys = [*THREE, ("yolo", "all", "map@0.5")]
    rows = board(keys, {"b/x": [0.4, 0.4, 0.4, 0.9], "a/1": [0.5, 0, 0, 0], "a/2": [0, 0.6, 0, 0]})
    assert list(points(rows).items()) == [("a/2", 2), ("a/1", 2), ("b/x", 1)]


def test_on_a_box_track_gain_is_over_the_best_baseline_whatever_its_judge():
    entries = [
        Entry(key, team, name, order, [Measured(judge, "all", "map@0.5", value, 5)])
        for order, (key, team, name, judge, value) in enumerate(
            [
                ("plain", None, "identity", "yunet", 0.3),
                ("best", None, "msrcr", "dsfd", 0.4),
                ("a", "a", "x", None, 0.45),
            ]
        )
    ]
    rows = rank(entries, TrackSpec(protocol="ug2-2019-poor-visibility"))
    assert [(row.key, row.reference, row.cells[0].judge, row.cells[0].gain) for row in rows] == [
        ("a", False, None, 0.05),
        ("best", True, "dsfd", None),
        ("plain", False, "yunet", -0.1),
    ]


def test_a_teams_algorithm_named_identity_is_no_baseline():
    rows = board(ONE, {"a/identity": 0.3, "b/x": 0.4}, independent(0.01))
    assert [(row.reference, row.cells[0].gain, row.indistinguishable) for row in rows.values()] == [
        (False, None, None)
    ] * 2


def test_a_gain_is_judged_on_paired_resamples():
    shared = np.linspace(-0.1, 0.1, 1000)
    rows = board(ONE, {"identity": 0.5, "a/x": 0.51, "copy/x": 0.5}, lambda *_: shared, groups=19, decimals=3)
    [cell] = rows["a/x"].cells
    assert (cell.interval, cell.gain, cell.gain_interval, cell.rough) == ((0.415, 0.605), 0.01, (0.01, 0.01), True)
    assert [row.indistinguishable for row in rows.values()] == [False, True, None]
    assert unpack(pack(list(rows.values())), list[Standing]) == list(rows.values())


def test_among_fifteen_cells_one_lucky_gain_seldom_counts():
    rng = np.random.default_rng(0)
    values = {f"{team}/x": rng.normal(0.5, 0.01, 15).tolist() for team in range(300)}
    values |= {"identity": 0.5, "real/x": [0.55] + [0.5] * 14}
    rows = board(FIFTEEN, values, lambda key, at: independent(0.01 * (key != "identity"))(key, at))
    idle = [rows[f"{team}/x"] for team in range(300)]
    assert np.mean([any(c.gain_interval[0] * c.gain_interval[1] > 0 for c in row.cells) for row in idle]) > 0.4
    assert 0.02 < np.mean([not row.indistinguishable for row in idle]) < 0.08
    assert rows["real/x"].indistinguishable is False


@pytest.mark.parametrize("rule", ["ordered", "points"])
def test_close_teams_share_a_range_of_ranks_and_clear_ones_do_not(rule):
    values = {"identity": 0.1, "a/x": 0.9, "b/x": 0.501, "c/x": 0.5, "c/y": 0.2, "d/x": 0.3}
    rows = board(THREE, values, independent(0.01), rule=rule)
    assert [row.rank_range for row in rows.values()] == [(1, 1), (2, 3), (2, 3), (2, 3), (4, 4), None]


@pytest.mark.parametrize("rule", ["ordered", "points"])
def test_teams_with_the_same_scores_share_a_range_of_ranks(rule):
    values = {"identity": 0.1, "a/x": 0.9, "b/x": 0.5, "c/x": 0.5, "d/x": 0.5, "e/x": 0.3, "f/x": 0.3}
    rows = board(THREE, values, lambda _, at: independent(0.01)("same", at), rule=rule)
    assert [row.rank for row in rows.values()] == [1, 2, 3, 4, 5, 6, None]
    assert [row.rank_range for row in rows.values()] == [(1, 1), (2, 4), (2, 4), (2, 4), (5, 6), (5, 6), None]


@pytest.mark.parametrize("track", [ORDERED, {}, {"must_beat_baseline": True, "points_per": "algorithm"}])
def test_rank_ranges_are_those_of_ranking_each_resample_with_each_tie_won_and_lost(track):
    rng = np.random.default_rng(1)
    names = ["identity"] + [f"{at % 8}/{at}" for at in range(14)]
    drawn = {name: (rng.integers(4, size=(3, 80)) + at // 3) / 16 for at, name in enumerate(names)}
    values = {name: drawn[name][:, 0].tolist() for name in names}
    rows = board(THREE, values, lambda name, at: drawn[name][at, 1:] - drawn[name][at, 0], **track)

    def ranks_of(name, *, sent_last):
        order = sorted(names, key=lambda other: (other[0] == name[0]) == sent_last)
        resamples = ({other: drawn[other][:, at].tolist() for other in order} for at in range(1, 80))
        return sorted(board(THREE, each, **track)[name].rank for each in resamples)

    for name in names[1:9]:
        best, worst, own = ranks_of(name, sent_last=False)[1], ranks_of(name, sent_last=True)[-2], rows[name].rank
        assert rows[name].rank_range == (min(best, own), max(worst, own))


def test_without_resamples_nothing_is_claimed():
    row = board(ONE, {"identity": 0.1, "a/x": 0.9})["a/x"]
    assert (row.rank_range, row.indistinguishable, row.cells[0].interval, row.cells[0].rough) == (
        None,
        None,
        None,
        False,
    )


def test_entries_kept_from_one_ranking_to_the_next_give_the_board_of_new_ones():
    def entry(order, key, value):
        team, _, name = key.rpartition("/")
        cells = [Measured(*cell, value, 50, np.float32(value + independent(0.02)(key, 0))) for cell in THREE]
        return Entry(f"{order}", team or None, name, order, cells)

    rounds = [
        [(1, "a/x", 0.5)],
        [(1, "a/x", 0.5), (2, "identity", 0.4)],  # which gives it a gain
        [(1, "a/x", 0.5), (2, "identity", 0.4), (3, "b/x", 0.6)],  # which takes its points
        [(1, "a/x", 0.5), (4, "identity", 0.3), (3, "b/x", 0.6)],
    ]
    kept = {sent: entry(*sent) for each in rounds for sent in each}
    for each, decimals in zip([*rounds, rounds[-1]], [4, 4, 4, 4, 2], strict=True):
        track = TrackSpec(**PAPER, decimals=decimals)
        assert rank([kept[sent] for sent in each], track) == rank([entry(*sent) for sent in each], track)
