from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from sequester.stats.published import Published
from sequester.stats.split import Part

OutsideData: TypeAlias = Literal["with", "without"]


@dataclass(frozen=True)
class Row:
    rank: int | None
    team: str | None
    name: str
    cells: list[Published]
    rank_range: tuple[int, int] | None
    points: int | None
    reference: bool  # the baseline that gains are over
    indistinguishable: bool | None  # from that baseline
    external_data: str | None
    submission: int


@dataclass(frozen=True)
class Leaderboard:
    sealed: bool
    pending: int  # entries, and baselines that must be beaten, which have yet to be scored
    failed: int  # those of them that wait for an organizer to try again
    decimals: int
    outputs: str  # the kind that entries write
    part: Part | None  # where the dataset is split
    rows: Sequence[Row]


@dataclass(frozen=True)
class ClassValues:
    judge: str | None
    collection: str
    metric: str
    per_class: dict[str, float]


@dataclass(frozen=True)
class RowDetails:
    team: str | None
    name: str
    unchanged: float | None  # the share of images that it left as they were
    cells: list[ClassValues]


@dataclass(frozen=True)
class LeaderboardDetails:
    rows: list[RowDetails]
    page: int
    pages: int


@dataclass(frozen=True)
class RankMove:
    team: str
    public: int | None
    private: int | None
    gained: int | None  # places, from public to private


@dataclass(frozen=True)
class Winners:
    """Both are null until the phase has closed and all its entries are scored."""

    winner: str | None
    runner_up: str | None


@dataclass(frozen=True)
class Best:
    at: datetime  # when it was submitted
    team: str
    name: str
    value: float


@dataclass(frozen=True)
class History:
    """Each entry that beat all before it in one cell."""

    judge: str | None
    collection: str
    metric: str
    bests: list[Best]
