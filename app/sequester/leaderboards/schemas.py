from dataclasses import dataclass

from sequester.scoring.standings import Published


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
    pending: int  # entries that are being scored again, and so are not shown yet
    rows: list[Row]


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
