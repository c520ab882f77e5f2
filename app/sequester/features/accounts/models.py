from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from sequester.infra.database import Record
from sequester.infra.mail import Email


class User(Record):
    __tablename__ = "users"

    email: Mapped[str | None] = mapped_column(unique=True)  # none for the account that `team create` makes
    name: Mapped[str]
    may_create_challenges: Mapped[bool] = mapped_column(default=False)
    password_hash: Mapped[str | None]
    verified: Mapped[bool] = mapped_column(default=False)  # by mail or by the host, not by a link that was passed on
    came_through: Mapped[int | None]  # the challenge that it signed up for


class Token(Record):
    __tablename__ = "tokens"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    hash: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]


class BrowserSession(Record):
    __tablename__ = "sessions"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    hash: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime]
    token_id: Mapped[int | None] = mapped_column(ForeignKey("tokens.id", ondelete="CASCADE"))  # that it was opened with


class Purpose(StrEnum):
    FIRST = "first-account"
    SIGN_UP = "sign-up"
    RESET = "reset"
    EMAIL = "email"
    JOIN = "join"
    ORGANIZE = "organize"


class Link(Record):
    """A link that works once. Its secret is readable only in its email, which is deleted when it has been sent."""

    __tablename__ = "links"
    __table_args__ = ({"sqlite_autoincrement": True},)

    purpose: Mapped[Purpose] = mapped_column(String)
    hash: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime] = mapped_column(index=True)
    email: Mapped[str | None] = mapped_column(index=True)
    challenge_id: Mapped[int | None] = mapped_column(ForeignKey("challenges.id"), index=True)
    team_id: Mapped[int | None]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # who wants `email` as a new address
    letter_id: Mapped[int | None] = mapped_column(ForeignKey("letters.id", ondelete="SET NULL"))

    message: Mapped[Email | None] = relationship(lazy="joined")

    @property
    def undelivered_url(self) -> str | None:
        """Return the URL if no email delivered it. Whoever passes it on could use it, so it proves no address."""
        return self.message.link if self.message and self.message.undelivered else None
