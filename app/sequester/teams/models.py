from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Record


class Team(Record):
    __tablename__ = "teams"
    __table_args__ = (UniqueConstraint("challenge_id", "folded_name"),)

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"))
    name: Mapped[str]
    folded_name: Mapped[str]  # so that no two teams differ only in case or spacing
    tracks: Mapped[list[Any] | None]  # those that it entered, or none for all


class Member(Record):
    __tablename__ = "members"
    __table_args__ = (UniqueConstraint("challenge_id", "user_id"),)  # one team a person

    challenge_id: Mapped[int] = mapped_column(ForeignKey("challenges.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), index=True)
