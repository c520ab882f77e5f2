"""The log of every change."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel
from sqlalchemy import ForeignKey, Index, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from sequester.infra.database import Record
from sequester.infra.http import Page, Paging


class Event(Record):
    __tablename__ = "events"
    __table_args__ = (Index(None, "challenge_id", "id"),)

    challenge_id: Mapped[int | None] = mapped_column(ForeignKey("challenges.id"))
    actor_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # none for the host and its workers
    action: Mapped[str]
    details: Mapped[dict[str, Any]]


About = Annotated[str, Query(pattern=r"^[a-z.]{0,40}$", description="How the action's name starts, as in `team`")]


class EventView(BaseModel, from_attributes=True):
    id: int
    created_at: datetime
    actor_id: int | None
    actor: str | None = None  # none for the host and its workers
    action: str
    details: dict[str, Any]


def record(db: Session, action: str, *, actor_id: int | None, challenge_id: int | None, **details: Any) -> None:
    """Log an event in the transaction of the change itself, so that there is never one without the other."""
    db.add(Event(action=action, actor_id=actor_id, challenge_id=challenge_id, details=details))


def page(db: Session, challenge_id: int, paging: Paging, about: str = "") -> Page[EventView]:
    query = select(Event).where(Event.challenge_id == challenge_id, Event.action.startswith(about))
    events, following = paging.rows(db, query, Event.id)
    users = Event.metadata.tables["users"].c  # accounts record events, so this module cannot import them
    actors = db.execute(select(users.id, users.name).where(users.id.in_({event.actor_id for event in events})))
    names = {actor.id: actor.name for actor in actors}
    items = [EventView.model_validate(each).model_copy(update={"actor": names.get(each.actor_id)}) for each in events]
    return Page(items=items, next=following)
