from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from sequester.features.accounts.models import User
from sequester.infra.database import Record


class TeamStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"


class Team(Record):
    __tablename__ = "teams"
    __table_args__ = (UniqueConstraint("challenge_id", "folded_name"), {"sqlite_autoincrement": True})

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"))
    name: Mapped[str]
    folded_name: Mapped[str]  # so that no two teams differ only in case or spacing
    tracks: Mapped[list[Any] | None]  # those that it entered, or none for all
    affiliation: Mapped[str] = mapped_column(default="")
    contact: Mapped[str] = mapped_column(default="")
    status: Mapped[TeamStatus] = mapped_column(String, default=TeamStatus.APPROVED)
    reason: Mapped[str] = mapped_column(default="")  # for a rejection
    approved_at: Mapped[datetime | None]

    members: Mapped[list[User]] = relationship(secondary="members", viewonly=True, order_by="Member.id")


class Member(Record):
    __tablename__ = "members"
    __table_args__ = (UniqueConstraint("challenge_id", "user_id"),)  # one team a person

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), index=True)


class Acceptance(Record):
    """One person's agreement to one wording of a challenge's terms."""

    __tablename__ = "acceptances"
    __table_args__ = (UniqueConstraint("challenge_id", "user_id", "version"),)

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    version: Mapped[str]


class FormerOrganizer(Record):
    """A past organizer, who has seen the challenge's secrets and so can never be in one of its teams."""

    __tablename__ = "former_organizers"
    __table_args__ = (UniqueConstraint("challenge_id", "user_id"),)

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
