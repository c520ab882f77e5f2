from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Record


class User(Record):
    __tablename__ = "users"

    email: Mapped[str | None] = mapped_column(unique=True)  # none for the account that `team create` makes
    name: Mapped[str]
    may_create_challenges: Mapped[bool] = mapped_column(default=False)


class Token(Record):
    __tablename__ = "tokens"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    hash: Mapped[str] = mapped_column(unique=True)
