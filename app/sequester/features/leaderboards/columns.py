"""What holds for each whole column of a board, so that a page need decode only the rows that it shows."""

from dataclasses import dataclass

import numpy as np

from sequester.features.leaderboards.schemas import Leaderboard
from sequester.features.leaderboards.tables import Column, cells_of
from sequester.values import Floats


@dataclass
class Summary:
    values: Floats  # one for each row, NaN where it has none
    ranks: bool = False
    has_intervals: bool = False
    lowest_gain: float = 0  # these two include zero and the intervals
    highest_gain: float = 0


def summaries(board: Leaderboard) -> dict[Column, Summary]:
    """Summarize each column. Columns that rank come first."""
    found: dict[Column, Summary] = {}
    for at, row in enumerate(board.rows):
        for column, cell in cells_of(board, row).items():
            summary = found.get(column) or found.setdefault(column, Summary(np.full(len(board.rows), np.nan)))
            summary.values[at] = cell.value
            summary.ranks = cell.ranked
            summary.has_intervals |= cell.interval is not None
            low, high = cell.gain_interval or (cell.gain or 0, cell.gain or 0)
            summary.lowest_gain, summary.highest_gain = min(summary.lowest_gain, low), max(summary.highest_gain, high)
    return dict(sorted(found.items(), key=lambda pair: not pair[1].ranks))
