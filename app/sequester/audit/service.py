from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.audit.models import Event
from sequester.audit.schemas import EventView
from sequester.infra.http import Page, Paging


def record(db: Session, action: str, *, actor_id: int | None, challenge_id: int | None, **details: Any) -> None:
    """Written in the transaction of the change itself, so there is never one without the other."""
    db.add(Event(action=action, actor_id=actor_id, challenge_id=challenge_id, details=details))


def page(db: Session, challenge_id: int, paging: Paging) -> Page[EventView]:
    events, following = paging.rows(db, select(Event).where(Event.challenge_id == challenge_id), Event.id)
    return Page(items=[EventView.model_validate(event) for event in events], next=following)
