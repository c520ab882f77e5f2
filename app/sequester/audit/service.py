from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.audit.models import Event
from sequester.audit.schemas import EventView
from sequester.infra.http import Page, Paging


def record(db: Session, action: str, *, actor_id: int | None, challenge_id: int | None, **details: Any) -> None:
    """Written in the transaction of the change itself, so there is never one without the other."""
    db.add(Event(action=action, actor_id=actor_id, challenge_id=challenge_id, details=details))


def page(db: Session, challenge_id: int, paging: Paging, about: str = "") -> Page[EventView]:
    query = select(Event).where(Event.challenge_id == challenge_id, Event.action.startswith(about))
    events, following = paging.rows(db, query, Event.id)
    users = Event.metadata.tables["users"].c  # accounts record events, so this module cannot import them
    actors = db.execute(select(users.id, users.name).where(users.id.in_({event.actor_id for event in events})))
    names = {actor.id: actor.name for actor in actors}
    items = [EventView.model_validate(each).model_copy(update={"actor": names.get(each.actor_id)}) for each in events]
    return Page(items=items, next=following)
