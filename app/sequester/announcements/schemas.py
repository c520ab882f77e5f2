from datetime import datetime

from pydantic import BaseModel

from sequester.infra.http import Body
from sequester.spec.base import Text, Title


class NewAnnouncement(Body):
    title: Title
    body: Text = ""


class AnnouncementView(BaseModel, from_attributes=True):
    id: int
    created_at: datetime
    title: str
    body: str  # Markdown, as it was written
