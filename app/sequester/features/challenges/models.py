import secrets
from datetime import datetime
from functools import lru_cache
from typing import Any, Self

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from sequester.features.challenges.plan import Plan
from sequester.infra.database import Record, now
from sequester.spec.challenge import ChallengeSpec
from sequester.spec.tracks import PhaseSpec


class Challenge(Record):
    __tablename__ = "challenges"

    slug: Mapped[str] = mapped_column(unique=True)
    definition: Mapped[dict[str, Any] | None]  # none until the first `apply` is through
    sources: Mapped[dict[str, Any]] = mapped_column(default=dict)  # "datasets.NAME" or "judges.NAME" -> source id
    secret: Mapped[str] = mapped_column(default=secrets.token_hex)  # the seed of the random names of released images

    @property
    def spec(self) -> ChallengeSpec:
        return ChallengeSpec.model_validate(self.definition)


class Organizer(Record):
    __tablename__ = "organizers"
    __table_args__ = (UniqueConstraint("challenge_id", "user_id"),)

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))


@lru_cache(maxsize=256)
def _parse_plan(body: str) -> Plan:
    return Plan.model_validate_json(body)


class StoredPlan(Record):
    """A plan as JSON. It never changes: a phase moves on to a new one."""

    __tablename__ = "plans"

    body: Mapped[str]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(body=plan.model_dump_json())

    @property
    def plan(self) -> Plan:
        return _parse_plan(self.body)


class Phase(Record):
    """A phase of a track. Its row is the lock for everything that touches its submissions, quotas and board."""

    __tablename__ = "phases"
    __table_args__ = (UniqueConstraint("challenge_id", "track", "name"),)

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"))
    track: Mapped[str]
    name: Mapped[str]
    definition: Mapped[dict[str, Any]]
    live: Mapped[bool]
    removed: Mapped[bool] = mapped_column(default=False)
    revealed_at: Mapped[datetime | None]
    current_id: Mapped[int] = mapped_column(ForeignKey("plans.id"))
    proposed_id: Mapped[int | None] = mapped_column(ForeignKey("plans.id"))
    published_id: Mapped[int | None]  # the plan that it was revealed with, while a sanction has it on newer methods
    version: Mapped[int] = mapped_column(default=0)  # counts the changes that its board must follow

    challenge: Mapped[Challenge] = relationship()
    current: Mapped[StoredPlan] = relationship(foreign_keys=[current_id], lazy="joined")
    proposed: Mapped[StoredPlan | None] = relationship(foreign_keys=[proposed_id])

    @property
    def spec(self) -> PhaseSpec:
        return PhaseSpec.model_validate(self.definition)

    @property
    def plan(self) -> Plan:
        return self.current.plan

    @property
    def plans(self) -> list[StoredPlan]:
        return [self.current, self.proposed] if self.proposed else [self.current]

    @property
    def path(self) -> str:
        return f"{self.challenge.slug}/{self.short_path}"

    @property
    def short_path(self) -> str:
        return f"{self.track}/{self.name}"

    @property
    def sealed(self) -> bool:
        return not (self.live or self.revealed_at)

    @property
    def state(self) -> str:
        spec = self.spec
        if self.revealed_at or (spec.closes and now() > spec.closes):
            return "closed"
        return "upcoming" if spec.opens and now() < spec.opens else "open"


class Announcement(Record):
    __tablename__ = "announcements"

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"), index=True)
    title: Mapped[str]
    body: Mapped[str]  # Markdown


class Commitment(Record):
    """The statement of a phase's test set, judges and rules. Once published, it is never changed or removed."""

    __tablename__ = "commitments"

    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id"), index=True)
    published_at: Mapped[datetime]  # still to come while the phase waits to open
    salt: Mapped[str] = mapped_column(default=secrets.token_hex)
    statement: Mapped[str]
