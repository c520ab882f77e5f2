"""The two ranking rules. Each ranks many boards at once: the published one, or one for each resample.

Values are boards x entries, in whole units of the last published decimal, signed so that more is better, and NaN where
missing. Entries come in the order of submission.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from sequester.spec.tracks import TrackSpec
from sequester.values import Bools, Floats, Ints

Keys: TypeAlias = Sequence[Floats] | Sequence[Ints] | Sequence[Floats | Ints]


@dataclass(frozen=True)
class Points:
    won: list[Bools]  # for each cell, boards x entries
    of_team: Ints  # boards x teams
    total: Floats  # boards x entries. The baseline is the same for all, so this orders them as their mean gain does


@dataclass(frozen=True)
class Ranks:
    """Teams' ranks, from 1. Only the published board breaks a tie by the order of submission."""

    published: Ints  # for each team
    best: Ints  # boards x teams: if the team won each of its ties
    worst: Ints  # if it lost them


def places(keys: Keys) -> Ints:
    """Return each column's place from 0: by the highest first key, then the next, then from the left. NaN is last."""
    order = _order(keys)
    return _by_column(order, np.arange(order.shape[-1])[None])


def shared_places(keys: Keys) -> tuple[Ints, Ints]:
    """Give each column the first and the last place, from 0, among the columns that equal it in every key."""
    order = _order(keys)
    ordered = np.stack([np.take_along_axis(key, order, axis=-1) for key in keys])
    before, after = ordered[..., :-1], ordered[..., 1:]
    differs = ((before != after) & ~(np.isnan(before) & np.isnan(after))).any(axis=0)
    last = order.shape[-1] - 1
    first_place, last_place = np.zeros_like(order), np.full_like(order, last)
    first_place[:, 1:] = np.maximum.accumulate(np.where(differs, np.arange(1, last + 1), 0), axis=-1)
    last_place[:, :-1] = np.minimum.accumulate(np.where(differs, np.arange(last), last)[:, ::-1], axis=-1)[:, ::-1]
    return _by_column(order, first_place), _by_column(order, last_place)


def ranks(of_teams: Keys, of_entries: Keys, team: Ints) -> Ranks:
    """Rank teams by their own keys, and then by the keys of their best entry."""
    published = [-_by_team(np.minimum, places([key[:1] for key in of_entries]), team)]
    best, worst = shared_places([*of_teams, -_by_team(np.minimum, shared_places(of_entries)[0], team)])
    return Ranks(places([*(key[:1] for key in of_teams), *published])[0] + 1, best + 1, worst + 1)


def award(cells: Iterable[tuple[Floats, Floats]], team: Ints, track: TrackSpec) -> Points:
    """Give each cell's point to its best entries. Each cell comes with its baseline's values, boards x 1."""
    won, total = [], np.zeros(1)
    for values, baseline in cells:
        best = np.fmax.reduce(values, axis=1, keepdims=True)
        won.append((values == best) & ~(track.must_beat_baseline & (values <= baseline)))
        total = total + values
    merge = np.add if track.points_per == "algorithm" else np.maximum
    return Points(won, np.sum([_by_team(merge, cell.astype(np.int16), team) for cell in won], axis=0), total)


def _order(keys: Keys) -> Ints:
    return np.lexsort([-key for key in reversed(keys)])


def _by_column(order: Ints, by_place: Ints) -> Ints:
    found = np.empty_like(order)
    np.put_along_axis(found, order, by_place, axis=-1)
    return found


def _by_team(merge: np.ufunc, values: Ints, team: Ints) -> Ints:
    """Merge the values of each team's entries. All first entries are taken together, then all second ones."""
    order = np.argsort(team, kind="stable")
    first, counts = team[order].searchsorted(np.arange(team.max() + 1)), np.bincount(team)
    merged = values.T[order[first]]
    for turn in range(1, counts.max()):
        more = np.flatnonzero(counts > turn)
        merged[more] = merge(merged[more], values.T[order[first[more] + turn]])
    return merged.T
