import secrets
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from sequester.features.challenges.models import Phase
from sequester.features.studies.schemas import Design, RatedEntry
from sequester.infra.database import Record, now


class Study(Record):
    """A rating study of one phase. Every change to it, even a rater's answer, first locks that phase."""

    __tablename__ = "studies"

    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id"), index=True)
    run_key: Mapped[str]  # its ratings hold for any plan with the same images
    definition: Mapped[dict[str, Any]]
    frozen: Mapped[list[Any]]  # the board's entries when it opened
    link_key: Mapped[str] = mapped_column(default=secrets.token_urlsafe)
    closed_at: Mapped[datetime | None]
    ratings: Mapped[str | None]  # once closed, a blob: `Ratings` by the hash of the outputs

    phase: Mapped[Phase] = relationship()

    @property
    def design(self) -> Design:
        return Design.model_validate(self.definition)

    @property
    def entries(self) -> list[RatedEntry]:
        return [RatedEntry.model_validate(entry) for entry in self.frozen]

    @property
    def abandoned_before(self) -> datetime:
        return now() - timedelta(minutes=self.design.idle_minutes)


class Pair(Record):
    """One item's original and one run's output. A check pair has no output, and shows a degraded copy in its place."""

    __tablename__ = "study_pairs"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    item: Mapped[int]
    item_name: Mapped[str]
    outputs_hash: Mapped[str | None]
    original: Mapped[str]  # a blob
    output: Mapped[str | None]  # a blob
    width: Mapped[int]  # as shown, which is the same for all pairs of the item
    height: Mapped[int]


class Rater(Record):
    __tablename__ = "raters"
    __table_args__ = (UniqueConstraint("study_id", "name"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    name: Mapped[str]  # the recruiting site's ID, or a random one from the browser
    screened: Mapped[str | None]  # why none of this rater's answers count: "checks" or "haste"


class Sitting(Record):
    __tablename__ = "sittings"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    rater_id: Mapped[int] = mapped_column(ForeignKey("raters.id"), index=True)
    token: Mapped[str] = mapped_column(unique=True, default=secrets.token_urlsafe)
    assignment: Mapped[str | None]  # Prolific's SESSION_ID
    active_at: Mapped[datetime] = mapped_column(default=now)
    code: Mapped[str | None]  # given for the last answer

    study: Mapped[Study] = relationship()
    rater: Mapped[Rater] = relationship(lazy="joined")

    @property
    def state(self) -> str:
        if self.code:
            return "done"
        return "abandoned" if self.study.closed_at or self.active_at < self.study.abandoned_before else "open"


class Question(Record):
    """One pair in one sitting."""

    __tablename__ = "study_questions"
    __table_args__ = (UniqueConstraint("sitting_id", "number"),)

    sitting_id: Mapped[int] = mapped_column(ForeignKey("sittings.id"))
    number: Mapped[int]
    pair_id: Mapped[int] = mapped_column(ForeignKey("study_pairs.id"), index=True)
    output_left: Mapped[bool]
    deferred: Mapped[int] = mapped_column(default=0)  # how often the tab was hidden while it was shown
    rating: Mapped[int | None]  # in favour of the output
    milliseconds: Mapped[int | None]

    pair: Mapped[Pair] = relationship()
