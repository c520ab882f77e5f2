"""The two ranking rules. Each ranks many boards at once: the published one, or one for each resample.

Values are boards x entries, in whole units of the last published decimal, signed so that more is better, and NaN where
missing. Entries come in the order of submission.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sequester.spec.tracks import TrackSpec
from sequester.values import Bools, Floats, Ints


@dataclass(frozen=True)
class Points:
    won: list[Bools]  # for each cell, boards x entries
    of_team: Ints  # boards x teams
    total: Floats  # boards x entries. The baseline is the same for all, so this orders them as their mean gain does


def places(keys: Sequence[Floats] | Sequence[Floats | Ints]) -> Ints:
    """Each column's place from 0: by the highest first key, then the next, then from the left. NaN comes last."""
    order = np.lexsort([-key for key in reversed(keys)])
    found = np.empty_like(order)
    np.put_along_axis(found, order, np.arange(order.shape[-1])[None], axis=-1)
    return found


def ranks_by_best(keys: Sequence[Floats], team: Ints) -> Ints:
    """Boards x teams, from 1: the ordered rule."""
    return places([-_by_team(np.minimum, places(keys), team)]) + 1


def award(cells: Iterable[tuple[Floats, Floats]], team: Ints, track: TrackSpec) -> Points:
    """Each cell comes with its baseline's values, boards x 1."""
    won, total = [], np.zeros(1)
    for values, baseline in cells:
        aside = values <= baseline if track.must_beat_baseline else values == baseline
        best = np.fmax.reduce(values, axis=1, keepdims=True, where=~aside, initial=np.nan)
        won.append(values == best)
        total = total + values
    merge = np.add if track.points_per == "algorithm" else np.maximum
    return Points(won, np.sum([_by_team(merge, cell.astype(np.int16), team) for cell in won], axis=0), total)


def ranks_by_points(points: Points, team: Ints) -> Ints:
    """Boards x teams, from 1."""
    return places([points.of_team, -_by_team(np.minimum, places([points.total]), team)]) + 1


def _by_team(merge: np.ufunc, values: Ints, team: Ints) -> Ints:
    """Takes every team's first entry, then every second one, and so on."""
    order = np.argsort(team, kind="stable")
    first, counts = team[order].searchsorted(np.arange(team.max() + 1)), np.bincount(team)
    merged = values.T[order[first]]
    for turn in range(1, counts.max()):
        more = np.flatnonzero(counts > turn)
        merged[more] = merge(merged[more], values.T[order[first[more] + turn]])
    return merged.T
