from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, StringConstraints

from sequester.datasets.statistics import Statistics
from sequester.features.submissions.models import Status

Word = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")]
Blank = BeforeValidator(lambda value: value or None)  # as a form sends a choice that was not made


class Filters(BaseModel):
    phase: Word = ""  # TRACK/PHASE
    team: Word = ""  # a part of its name
    status: Annotated[Status | None, Blank] = None
    only: Annotated[Literal["twins", "sanctioned", "baselines"] | None, Blank] = None


class Check(BaseModel):
    title: str
    problems: list[str]  # none once it is done


class DatasetView(BaseModel):
    name: str
    format: str
    release: str
    phases: list[str]
    warnings: list[str]
    statistics: Statistics


class PhaseCounts(BaseModel):
    phase: str
    teams: int
    scored: int
    failed: int
    unfinished: int


class RevealPreview(BaseModel):
    open: bool  # revealing it closes it
    unfinished: int  # these still count, and appear once they are scored
    hints_at: list[str]  # sealed phases that share images with it


class JobView(BaseModel):
    id: int
    created_at: datetime
    kind: str
    queue: str
    submission: int | None
    team: str | None
    attempt: int
    place: int | None  # in its queue, which all challenges share; none while a worker has it
    stuck: str | None


class Capacity(BaseModel, from_attributes=True):
    """A worker, without what would tell of its host or of other challenges."""

    queues: list[str]
    device: str
    hardware: str | None
    no_engine: str | None
    busy: bool


class QueueView(BaseModel):
    running: int
    waiting: int
    jobs: list[JobView]  # the first in the order of service
    workers: list[Capacity]
