from typing import Literal, TypeAlias

from pydantic import BaseModel

Order: TypeAlias = Literal["name", "helped", "hurt"]
Kind: TypeAlias = Literal[
    "input", "output", "reference", "result", "truth", "errors"
]  # the last three go over the input


class FrameSummary(BaseModel):
    number: int  # its place in the order of names, from 0
    name: str
    value: float | None  # of the measure, on this frame alone
    gain: float | None  # positive where it did better than the baseline


class Frames(BaseModel):
    evicted: bool  # the outputs were removed to save space
    judges: list[str]
    judge: str | None
    measure: str | None  # null where frames cannot be sorted by it
    baseline: str | None
    total: int
    pages: int
    items: list[FrameSummary]


class Box(BaseModel):
    label: str
    xyxy: tuple[float, float, float, float]  # in the input's pixels
    score: float | None = None


class Colour(BaseModel):
    label: str
    colour: str  # as in #1f77b4


class Frame(FrameSummary):
    width: int
    height: int
    sequence: tuple[int, int] | None  # the numbers of its first and last frame
    pictures: list[Kind]
    truth: list[Box] | None  # null where it is not released
    detections: list[Box] | None
    legend: list[Colour]  # of the classes in the pictures `result` and `truth`
