from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, StringConstraints, model_validator

from sequester.features.submissions.models import Sanction
from sequester.features.uploads.schemas import UploadName
from sequester.infra.http import Body
from sequester.spec.base import Text, Title
from sequester.stats.split import Part

Argument = Annotated[str, StringConstraints(max_length=10_000, pattern=r"^[^\x00]*$")]
Reason = Annotated[Text, Field(min_length=1, max_length=2000, description="The team reads it")]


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
    withheld: bool  # the log waits for something that `detail` names, such as the terms
    seconds: float | None
    projected_seconds: float | None  # of a full run at this sample's pace. Rounded up where the set's size is secret
    wrote: dict[str, int]  # counts, such as of files
    peak_memory: int | None


class Waiting(BaseModel):
    place: int
    reason: str | None


class Cancellation(Body):
    reason: Reason | None = None


class NewSanction(Body):
    kind: Literal["hidden", "disqualified"]
    reason: Reason
    submission: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    team: Title | None = None

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.submission is None) == (self.team is None):
            raise ValueError("give either `submission`, an id, or `team`, a name")
        return self


class SanctionView(BaseModel):
    id: int
    created_at: datetime
    kind: str
    reason: str
    submission: int | None
    team: str | None  # where it holds for the whole team

    @classmethod
    def of(cls, sanction: Sanction) -> Self:
        return cls(
            id=sanction.id,
            created_at=sanction.created_at,
            kind=sanction.kind,
            reason=sanction.reason,
            submission=sanction.submission_id,
            team=sanction.team and sanction.team.name,
        )

    @property
    def notice(self) -> str:
        what = "the team" if self.team else "this submission"
        verb = f"hid {what} from the boards" if self.kind == "hidden" else f"disqualified {what}"
        return f"The organizers {verb}: {self.reason}"


class SubmissionSummary(BaseModel):
    id: int
    created_at: datetime
    phase: str
    team: str | None
    name: str
    external_data: str | None
    description: str
    sample_only: bool
    retired: bool
    status: str
    failure: str | None
    advice: str | None  # what the failure means, and what the organizers have said
    sanction: SanctionView | None  # its own, or else its team's
    retry_of: int | None
    cells: list[Cell] | None  # none until it is scored, and while that is sealed
    part: Part | None  # which the cells are of, where the dataset is split
    twin: int | None  # for organizers: another team's submission with the same image or outputs


class JudgeUsed(BaseModel):
    name: str
    content: str | None  # hashes its settings and files. A built-in judge has none
    device: str
    software: str
    libraries: dict[str, str] | None = None  # their versions


class Provenance(BaseModel):
    """What made a score. The hashes of data and judges are null for as long as the details are withheld."""

    image: str | None  # the container image's digest
    device: str | None  # that the entry ran on. A prediction file has none
    images: str | None
    truth: str | None
    judges: list[JudgeUsed]
    metrics: list[str]
    software: str  # the version of Sequester that computed the metrics
    versions: dict[str, int] = {}  # of the methods. One that is not named is 1
    libraries: dict[str, str] | None = None  # their versions, where the metrics were computed
    run_libraries: dict[str, str] | None = None  # the same, where a built-in baseline ran


class SubmissionView(SubmissionSummary):
    waiting: Waiting | None
    runs: list[RunView]
    provenance: Provenance | None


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

    def has_room_for(self, algorithm: str) -> bool:
        return algorithm in self.algorithms or len(self.algorithms) < self.max_algorithms


class TeamQuota(Quota):
    refusal: str | None  # why the team cannot submit now
    sample_refusal: str | None  # why it cannot start a sample run either


class NewGrant(Body):
    team: Title
    submissions: Annotated[int, Field(ge=0, le=10_000)] = 0
    failures: Annotated[int, Field(ge=0, le=10_000)] = 0


class Algorithm(Body):
    name: Title
