from datetime import datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel

About = Annotated[str, Query(pattern=r"^[a-z.]{0,40}$", description="How the action's name starts, as in `team`")]


class EventView(BaseModel, from_attributes=True):
    id: int
    created_at: datetime
    actor_id: int | None
    actor: str | None = None  # none for the host and its workers
    action: str
    details: dict[str, Any]
