"""Ranks the entries of a board from their cells."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import TypeAlias

import numpy as np

from sequester.spec.baselines import IDENTITY
from sequester.spec.tracks import TrackSpec
from sequester.stats import rules
from sequester.stats.bootstrap import interval
from sequester.stats.cells import Measured
from sequester.stats.published import Cells, Key, Published, publish, rounded, sign
from sequester.values import ALL, Floats, Ints

Known: TypeAlias = dict[Hashable, tuple[list[Published], bool | None]]


@dataclass(frozen=True)
class Entry:
    key: str
    team: str | None  # None for a baseline
    name: str
    order: int  # of submission
    cells: list[Measured]
    # Its cells as they were published. Pass it again while no entry's key comes to mean other cells.
    known: Known = field(default_factory=dict)


@dataclass(frozen=True)
class Standing:
    key: str
    rank: int | None  # the team's
    rank_range: tuple[int, int] | None
    points: int | None  # the team's
    reference: bool  # the baseline that gains are over
    indistinguishable: bool | None
    cells: list[Published]


@dataclass(frozen=True)
class _Row:
    entry: Entry
    cells: Cells


@dataclass(frozen=True)
class _Place:
    row: _Row
    rank: int | None = None
    rank_range: tuple[int, int] | None = None
    points: int | None = None
    won: Sequence[Key] = ()


def rank(entries: Sequence[Entry], track: TrackSpec) -> list[Standing]:
    """Return the ranked rows, then teams' rows that have no value to rank, then baselines from the best.

    Where a point needs a gain over the baseline, no team has a rank until the baseline is there.
    """
    rows = [_Row(entry, _keyed(entry, track)) for entry in sorted(entries, key=lambda entry: entry.order)]
    board = _Board(rows, track)
    baselines = board.by_ordered_rule([row for row in rows if row.entry.team is None])
    if track.judged:
        reference = next((row for row in baselines if row.entry.name == IDENTITY), None)
    else:
        reference = next((row for row in baselines if board.can_rank(row)), None)
    teams = [row for row in rows if row.entry.team is not None]
    can_rank = [board.can_rank(row) and not (track.baselines_to_beat and reference is None) for row in teams]
    places = board.places(list(compress(teams, can_rank)), reference)
    places += [_Place(row) for row, ranked in zip(teams, can_rank, strict=True) if not ranked]
    places += map(_Place, baselines)

    standings = []
    for place in places:
        is_reference = place.row is reference
        against, baseline = (reference.entry.key, reference.cells) if reference and not is_reference else (None, {})
        known = place.row.entry.known
        setting = against, board.ranking, tuple(place.won), track.decimals
        if setting not in known:
            known[setting] = publish(place.row.cells, baseline, board.ranking, place.won, track.decimals)
        cells, indistinguishable = known[setting]
        standings.append(
            Standing(
                place.row.entry.key, place.rank, place.rank_range, place.points, is_reference, indistinguishable, cells
            )
        )
    return standings


def _keyed(entry: Entry, track: TrackSpec) -> Cells:
    """Return the entry's cells by key. If entries write their own results, a baseline's judge shares their column."""

    def judge(cell: Measured) -> str | None:
        return cell.judge if track.judged or cell.judge in track.unranked_judges else None

    return {(judge(cell), cell.collection, cell.metric): cell for cell in entry.cells}


class _Board:
    """Reads rows into the arrays that the rules take."""

    def __init__(self, rows: Sequence[_Row], track: TrackSpec) -> None:
        self._track = track
        keys = dict.fromkeys(key for row in rows for key in row.cells)
        ranking = [key for key in keys if key[2] in track.metrics and key[0] not in track.unranked_judges]
        separate = [key for key in ranking if key[1] != ALL] or ranking
        with_all = {(judge, metric) for judge, collection, metric in ranking if collection == ALL}
        pooled = [key for key in ranking if key[1] == ALL or (key[0], key[2]) not in with_all]
        self.ranking = frozenset(separate if track.rule == "points" else ranking)
        # A cell that nobody has a value for, such as a collection with no truth, decides nothing.
        self._separate, valued = ([key for key in some if self._has(rows, key)] for some in (separate, pooled))
        self._by_metric = [some for metric in track.metrics if (some := [key for key in valued if key[2] == metric])]
        if track.metrics[0] in {key[2] for key in pooled} - {key[2] for key in valued}:
            self._by_metric = []  # a tie-breaker must not rank while the ratings are still to come

    def _has(self, rows: Sequence[_Row], key: Key) -> bool:
        return any(rounded(row.cells.get(key), self._track.decimals) is not None for row in rows)

    def can_rank(self, row: _Row) -> bool:
        if self._track.rule == "points":
            return any(self._has([row], key) for key in self._separate)
        return bool(self._by_metric) and all(self._has([row], key) for key in self._by_metric[0])

    def by_ordered_rule(self, rows: list[_Row]) -> list[_Row]:
        if not rows or not self._by_metric:
            return rows
        return [rows[at] for at in np.argsort(rules.places(self._means(rows, 0))[0])]

    def places(self, rows: list[_Row], reference: _Row | None) -> list[_Place]:
        if not rows:
            return []
        team: Ints = np.unique([str(row.entry.team) for row in rows], return_inverse=True)[1]
        if self._track.rule == "ordered":
            resamples = self._resamples(rows, [key for keys in self._by_metric for key in keys])
            sort_keys = self._means(rows, resamples)
            ranks, points = rules.ranks([], sort_keys, team), None
        else:
            resamples = self._resamples([*rows, reference] if reference else rows, self._separate)
            cells = (
                (self._values(rows, key, resamples), self._values([reference], key, resamples))
                for key in self._separate
            )
            points = rules.award(cells, team, self._track)
            sort_keys = [np.sum([won[:1] for won in points.won], axis=0), points.total]
            ranks = rules.ranks([points.of_team], [points.total], team)

        ranges = None
        if resamples:
            ranges = np.column_stack([interval(ranks.best[1:].T)[:, 0], interval(ranks.worst[1:].T)[:, 1]]).tolist()
        within_team = rules.places([key[:1] for key in sort_keys])[0]
        found = []
        for at in np.lexsort((within_team, ranks.published[team])):
            rank = int(ranks.published[team[at]])
            ends = (min(rank, ranges[team[at]][0]), max(rank, ranges[team[at]][1])) if ranges else None
            total = int(points.of_team[0, team[at]]) if points else None
            won = [key for key, won in zip(self._separate, points.won, strict=True) if won[0, at]] if points else []
            found.append(_Place(rows[at], rank, ends, total, won))
        return found

    def _resamples(self, rows: Sequence[_Row], keys: Sequence[Key]) -> int:
        """Return how many resamples all these cells have. If one cell has none, no rank has a range."""
        cells = [row.cells[key] for row in rows for key in keys if self._has([row], key)]
        return min(0 if cell.resamples is None else len(cell.resamples) for cell in cells)

    def _means(self, rows: Sequence[_Row], resamples: int) -> list[Floats]:
        """Return each metric's sum over judges. The sum orders rows as their mean does, and is exact."""
        return [sum((self._values(rows, key, resamples) for key in keys), np.zeros(1)) for keys in self._by_metric]

    def _values(self, rows: Sequence[_Row | None], key: Key, resamples: int) -> Floats:
        """Return the values of the published board, then of one board for each resample."""
        values = np.full((len(rows), 1 + resamples), np.nan)
        for row, line in zip(rows, values, strict=True):
            cell = row.cells.get(key) if row else None
            if cell and (value := rounded(cell, self._track.decimals)) is not None:
                line[0] = value
                if cell.resamples is not None:
                    line[1:] = cell.resamples[:resamples]
        values *= sign(key[2]) * 10**self._track.decimals
        return np.asarray(np.rint(values, out=values).T)
