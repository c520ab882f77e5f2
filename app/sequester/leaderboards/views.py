"""What readers get of a stored board."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from sequester.leaderboards.schemas import Leaderboard
from sequester.scoring.split import Part

OutsideData: TypeAlias = Literal["with", "without"]


@dataclass(frozen=True)
class BoardView(Leaderboard):
    decimals: int
    outputs: str  # "images" or "boxes"
    part: Part | None = None  # where the dataset is split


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
