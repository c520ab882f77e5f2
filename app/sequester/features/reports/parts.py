"""What a report is made of, before it is written as HTML, CSV, LaTeX or PDF."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from sequester.features.leaderboards.tables import fixed


@dataclass(frozen=True)
class Number:
    value: float
    decimals: int
    gain: float | None = None  # over the baseline
    interval: tuple[float, float] | None = None
    signed: bool = False
    strong: bool = False
    point: bool = False  # it earned one

    def written(self, number: float, signed: bool = False) -> str:
        return fixed(number, self.decimals, signed=signed).replace("-", "−")

    @property
    def text(self) -> str:
        return self.written(self.value, self.signed) + ("*" if self.point else "")

    @property
    def gain_text(self) -> str:
        return "" if self.gain is None else f"({self.written(self.gain, True)})"

    @property
    def interval_text(self) -> str:
        return f"[{', '.join(self.written(end, self.signed) for end in self.interval)}]" if self.interval else ""


Value: TypeAlias = str | int | Number | None


@dataclass(frozen=True)
class Table:
    name: str  # of its files; never a user's text
    caption: str
    header: list[str]
    rows: list[list[Value]]

    @cached_property
    def left_aligned(self) -> set[int]:
        """Return the columns of text, and those in which a gain follows only some values."""
        return {
            column
            for row in self.rows
            for column, value in enumerate(row)
            if isinstance(value, str) or (isinstance(value, Number) and value.gain is not None)
        }


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    pdf: bytes
    preview: bytes
    preview_type: str


@dataclass
class Section:
    title: str
    parts: list[Table | Figure]


@dataclass
class Chapter:
    """One phase."""

    name: str
    title: str
    facts: dict[str, str]
    warning: str | None
    notes: list[str]
    sections: list[Section] = field(default_factory=list)
