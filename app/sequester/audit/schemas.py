from datetime import datetime
from typing import Any

from pydantic import BaseModel


class EventView(BaseModel, from_attributes=True):
    id: int
    created_at: datetime
    actor_id: int | None
    action: str
    details: dict[str, Any]
