from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from sequester.features.challenges.models import Phase
from sequester.features.teams.models import Team
from sequester.features.uploads.models import ContainerImage
from sequester.infra.database import Base, Record


class Status(StrEnum):
    """The states of a submission, in the order in which it passes through them."""

    QUEUED = "queued"
    SAMPLING = "sampling"
    RUNNING = "running"
    JUDGING = "judging"
    SCORED = "scored"
    FAILED = "failed"


FINAL = (Status.SCORED, Status.FAILED)


class Submission(Record):
    """A container image, a built-in baseline, or else a prediction file."""

    __tablename__ = "submissions"
    __table_args__ = (
        Index(None, "phase_id", "id"),
        Index(None, "phase_id", "status"),
        Index(None, "team_id", "phase_id"),
        UniqueConstraint("phase_id", "team_id", "idempotency_key"),
    )

    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id"))
    team_id: Mapped[int | None] = mapped_column(ForeignKey("teams.id"))  # none for a baseline
    name: Mapped[str]
    external_data: Mapped[str | None]  # none declares that none was used
    description: Mapped[str] = mapped_column(default="")  # of the method
    image_id: Mapped[int | None] = mapped_column(ForeignKey("images.id"), index=True)
    command: Mapped[list[Any] | None]
    built_in: Mapped[bool] = mapped_column(default=False)
    sample_only: Mapped[bool] = mapped_column(default=False)
    idempotency_key: Mapped[str | None]

    status: Mapped[str] = mapped_column(default=Status.QUEUED)
    failure: Mapped[str | None]
    cancelled_because: Mapped[str | None]  # what the organizer who cancelled it tells the team
    saw_secret: Mapped[bool] = mapped_column(default=False)
    charge: Mapped[str | None]  # the quota that it counts against: "submission" or "failure"
    retired: Mapped[bool] = mapped_column(default=False)
    twin_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"))  # another team's, with the same content
    original_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"), index=True)  # which this one retries

    phase: Mapped[Phase] = relationship()
    team: Mapped[Team | None] = relationship(lazy="joined")
    image: Mapped[ContainerImage | None] = relationship()

    @property
    def subject(self) -> str:
        return f"submission:{self.id}"

    @property
    def order(self) -> int:
        """Return its place in the order of sending. A retry keeps the place of the original."""
        return self.original_id or self.id


class Sanction(Record):
    """Keeps one submission, or all that a team sends, off the boards for as long as the row exists."""

    __tablename__ = "sanctions"
    __table_args__ = {"sqlite_autoincrement": True}  # or an undo from a stale page could hit a newer one

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"), index=True)
    submission_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"), unique=True)
    team_id: Mapped[int | None] = mapped_column(ForeignKey("teams.id", ondelete="CASCADE"), unique=True)
    kind: Mapped[str]  # "hidden" or "disqualified"
    reason: Mapped[str]

    team: Mapped[Team | None] = relationship(lazy="joined")


class Run(Record):
    __tablename__ = "runs"
    __table_args__ = (UniqueConstraint("submission_id", "key"),)

    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    key: Mapped[str] = mapped_column(index=True)  # the plan's run key or sample key
    sample: Mapped[bool] = mapped_column(default=False)
    items: Mapped[int]
    outputs: Mapped[str | None]  # a blob, unless the run failed or its outputs were removed
    outputs_hash: Mapped[str | None] = mapped_column(index=True)
    unchanged: Mapped[float | None]  # the share of images that came back as they were
    wrote: Mapped[dict[str, Any] | None]  # counts, such as of the files that its container wrote
    extremes: Mapped[dict[str, Any] | None]  # what the track's limits apply to
    libraries: Mapped[dict[str, Any] | None]  # their versions, where a built-in baseline made the outputs
    failure: Mapped[str | None]
    detail: Mapped[str] = mapped_column(default="")
    log: Mapped[str | None]  # a blob
    device: Mapped[str | None]
    seconds: Mapped[float | None]
    peak_memory: Mapped[int | None] = mapped_column(BigInteger)


class Score(Record):
    __tablename__ = "scores"
    __table_args__ = (UniqueConstraint("submission_id", "key"),)

    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    key: Mapped[str]  # the plan's score key
    failure: Mapped[str | None]  # why a scored submission could not be scored again
    cells: Mapped[list[Any]] = mapped_column(default=list)
    measured: Mapped[str | None]  # a blob: the cells with their resamples and classes
    curves: Mapped[str | None]  # a blob
    provenance: Mapped[dict[str, Any] | None]
    unchanged: Mapped[float | None]


class StoredEvidence(Base):
    """What one judge made of one run's outputs. Runs with the same pixels share it."""

    __tablename__ = "evidence"

    key: Mapped[str] = mapped_column(primary_key=True)
    blob: Mapped[str]
    device: Mapped[str]
    software: Mapped[str]
    libraries: Mapped[dict[str, Any] | None]  # their versions


class CachedEvidence(Base):
    """What one judge made of one image or crop."""

    __tablename__ = "evidence_cache"

    judge: Mapped[str] = mapped_column(primary_key=True)
    pixels: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Grant(Record):
    """More quota for one team. Submissions are added to the total, and to the day on which they were granted."""

    __tablename__ = "grants"
    __table_args__ = (Index(None, "phase_id", "team_id"),)

    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id"))
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"))
    submissions: Mapped[int]
    failures: Mapped[int]
