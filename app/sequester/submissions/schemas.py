from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, StringConstraints, model_validator

from sequester.infra.http import Body
from sequester.registry.schemas import UploadName
from sequester.spec.base import Text, Title

Argument = Annotated[str, StringConstraints(max_length=10_000, pattern=r"^[^\x00]*$")]


class NewSubmission(Body):
    name: Title
    external_data: Annotated[Text, Field(min_length=1, description='Pretrained models and outside data, or "none"')]
    description: Text = ""
    image: Annotated[str, StringConstraints(pattern=r"^[a-z0-9:]{1,80}$")] | None = None
    command: Annotated[list[Argument], Field(min_length=1, max_length=200)] | None = None
    predictions: UploadName | None = None
    sample_only: bool = False
    baseline: bool = False

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if (self.image is None) == (self.predictions is None):
            raise ValueError("give either `image`, a digest, or `predictions`, an upload")
        if self.predictions and (self.command or self.sample_only):
            raise ValueError("a command and a sample run are for containers, not predictions")
        return self


class Cell(BaseModel):
    judge: str | None
    collection: str
    metric: str
    value: float | None


class RunView(BaseModel):
    sample: bool
    failure: str | None
    detail: str | None
    log: str | None
    seconds: float | None
    projected_seconds: float | None  # of a full run at the pace of this sample, start-up included each time
    peak_memory: int | None


class Waiting(BaseModel):
    place: int
    reason: str | None


class SubmissionSummary(BaseModel):
    id: int
    created_at: datetime
    team: str | None
    name: str
    external_data: str | None
    description: str
    sample_only: bool
    retired: bool
    status: str
    failure: str | None
    advice: str | None
    cells: list[Cell] | None  # none until it is scored, and while that is sealed
    twin: int | None  # for organizers: another team's submission with the same image or outputs


class SubmissionView(SubmissionSummary):
    phase: str
    waiting: Waiting | None
    runs: list[RunView]


class CellDetails(Cell):
    per_class: dict[str, float]
    curves: dict[str, Any]


class Details(BaseModel):
    unchanged: float | None
    cells: list[CellDetails]


class Quota(BaseModel):
    submissions_left: int
    resets_at: datetime | None  # none where waiting would bring no more
    failures_left: int
    algorithms: list[str]
    max_algorithms: int


class NewGrant(Body):
    team: Title
    submissions: Annotated[int, Field(ge=0, le=10_000)] = 0
    failures: Annotated[int, Field(ge=0, le=10_000)] = 0


class Algorithm(Body):
    name: Title
