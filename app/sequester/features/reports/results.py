"""One phase's results as plain values, holding only what its report may show."""

from dataclasses import dataclass, field
from functools import cached_property

from sequester.datasets.statistics import Statistics
from sequester.features.challenges.schemas import CommitmentView
from sequester.features.leaderboards.columns import summaries
from sequester.features.leaderboards.schemas import Leaderboard, RankMove, Row
from sequester.features.leaderboards.tables import Column
from sequester.plugins.metrics import lead_metric, metric_named
from sequester.spec.tracks import TrackSpec
from sequester.stats.cells import Measured
from sequester.stats.published import Key, Published
from sequester.values import ALL, Dataset

DRAWN = 7  # teams in a figure, beside the baseline


@dataclass
class Line:
    """A row of the board."""

    row: Row
    cells: dict[Column, Published]
    description: str = ""
    measured: dict[Key, Measured] = field(default_factory=dict)  # empty where details are withheld
    curves: dict[Key, Measured] = field(default_factory=dict)  # only for a line that is drawn
    unchanged: float | None = None
    outputs: str | None = None  # a blob, only where images were asked for

    @property
    def label(self) -> str:
        row = self.row
        if row.team is None:
            return f"Baseline: {row.name}"
        return f"{row.rank}. {row.team}: {row.name}" if row.rank else f"{row.team}: {row.name}"

    def value(self, key: Column) -> float | None:
        return self.cells[key].value if key in self.cells else None


@dataclass
class Results:
    track: TrackSpec
    board: Leaderboard
    lines: list[Line]
    sides: dict[str, Leaderboard] = field(default_factory=dict)  # ranked apart, "with" and "without" outside data
    moves: list[RankMove] = field(default_factory=list)  # only where the private part may be seen
    commitments: list[CommitmentView] = field(default_factory=list)
    statistics: Statistics | None = None  # none where details are withheld
    dataset: Dataset | None = None  # only where images were asked for
    examples: list[int] = field(default_factory=list)  # the items to show

    @cached_property
    def keys(self) -> list[Column]:
        return list(summaries(self.board))

    @cached_property
    def reference(self) -> Line | None:
        return next((line for line in self.lines if line.row.reference), None)

    @cached_property
    def leaders(self) -> list[Line]:
        """Return each ranked team's best algorithm, in order."""
        best: dict[str | None, Line] = {}
        for line in self.lines:
            if line.row.rank:
                best.setdefault(line.row.team, line)
        return list(best.values())

    @cached_property
    def drawn(self) -> list[Line]:
        """Return the leading teams, other baselines while there is room, and the baseline that gains are over."""
        baselines = [line for line in self.lines if line.row.team is None and not line.row.reference]
        return [*self.leaders, *baselines][:DRAWN] + ([self.reference] if self.reference else [])

    @cached_property
    def deciding(self) -> list[Column]:
        """Return the cells that the ranking rule looks at first."""
        ranked = [key for key in self.keys if any(line.cells[key].ranked for line in self.lines if key in line.cells)]
        if self.track.rule == "points":
            return ranked
        first = [key for key in ranked if key[2] == self.track.metrics[0]]
        return [key for key in first if key[1] == ALL] or first

    @cached_property
    def lead_keys(self) -> list[Column]:
        """Return, for each judge and collection, the cell of the one metric that figures show."""
        of_task = {key: self.track.metrics_for(metric_named(key.metric).task) for key in self.keys}
        return [key for key, metrics in of_task.items() if key.metric == lead_metric(metrics)]


def scope_name(judge: str | None, collection: str) -> str:
    return ", ".join(filter(None, [judge, "all items" if collection == ALL else collection]))
