from datetime import datetime
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from sequester.infra.http import Body
from sequester.spec.base import Text, Title


class Design(Body):
    items: Annotated[int, Field(ge=1, le=5000)] = 100  # at most: a dataset may have fewer
    ratings_per_pair: Annotated[int, Field(ge=1, le=1000)] = 10
    pairs_per_sitting: Annotated[int, Field(ge=1, le=500)] = 50  # at most: a sitting shows no item twice
    checks_per_sitting: Annotated[int, Field(ge=2, le=50)] = 6  # besides those
    pay: Annotated[float, Field(ge=0, le=1e6)] = 0  # for a sitting
    idle_minutes: Annotated[int, Field(ge=1, le=10_080)] = 30  # after which a sitting's pairs are assigned again
    consent: Text = ""  # shown with the standard wording
    completion_code: Title | None = None  # Prolific needs one; by default each sitting gets a random code


class RatedEntry(BaseModel):
    team: str | None
    name: str
    outputs_hash: str
    untouched: bool  # it left every image as it was, so it rates 0 and nobody is asked

    @property
    def label(self) -> str:
        return f"{self.team or 'baseline'}: {self.name}"


class StudyCost(BaseModel):
    algorithms: int  # those with the same outputs count once
    items: int
    ratings: int
    pairs_per_sitting: int
    sittings: int  # if nobody is screened out or leaves early
    fewest_raters: int
    cost: float
    warning: str


class Opening(Design):
    show_test_images: bool = False  # the organizer's consent to that


class Span(NamedTuple):
    label: str
    ratings: int


class StudyView(BaseModel):
    id: int
    phase: str
    opened_at: datetime
    closed_at: datetime | None
    published: bool  # its ratings are the ones on the board
    design: Design
    needed: int
    counted: int
    by_algorithm: list[Span]
    sittings: dict[str, int]  # by state
    raters: int
    screened: int
    cost: float  # of the sittings that are done, screened or not
    agreement: float | None  # Krippendorff's alpha
    median_milliseconds: float | None
    times: list[Span]


class SittingRecord(BaseModel):
    sitting: int
    rater: str
    assignment: str | None
    started_at: datetime
    state: str
    screened: str | None
    code: str | None


class NewLink(Body):
    hours: Annotated[float, Field(gt=0, le=24 * 90)] = 72


class Link(BaseModel):
    url: str
    expires_at: datetime
    prolific_url: str | None  # the study URL to paste into Prolific; none if the study has no `completion_code`


class Arrival(Body):
    link: Annotated[str, Field(max_length=200)]
    rater: Title
    assignment: Title | None = None  # Prolific's SESSION_ID


class Answer(Body):
    answer: Annotated[int, Field(ge=-2, le=2)]  # from "the left is much better" to "the right is"
    milliseconds: Annotated[int, Field(ge=0, lt=2**31)]


class SittingView(BaseModel):
    """All that a rater learns."""

    token: str
    total: int
    waiting: list[int]  # the numbers of the pairs still to answer, in order
    code: str | None
