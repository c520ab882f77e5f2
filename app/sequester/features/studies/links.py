"""Signed, expiring links, by which raters come without an account."""

import hmac
import re
from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import escape

from sqlalchemy.orm import Session

from sequester.errors import NotFound
from sequester.features.studies.models import Study
from sequester.features.studies.schemas import Link
from sequester.infra.database import now

SCHEMA = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/ExternalQuestion.xsd"


def make(study: Study, site: str, hours: float) -> Link:
    expires = int((now() + timedelta(hours=hours)).timestamp())
    url = f"{site}/rate/{study.id}.{expires}.{_signature(study, expires)}"
    # A height of 0 fits the frame to the worker's window.
    inner = f"<ExternalURL>{escape(url)}</ExternalURL><FrameHeight>0</FrameHeight>"
    question = f'<ExternalQuestion xmlns="{SCHEMA}">{inner}</ExternalQuestion>'
    return Link(url=url, expires_at=datetime.fromtimestamp(expires, UTC), external_question=question)


def study_of(db: Session, link: str) -> Study:
    """Also for one that has expired, since a sitting under way outlasts its link."""
    parts = re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,12})\.([0-9a-f]{32})", link)
    study = db.get(Study, int(parts[1])) if parts else None
    if not (parts and study and hmac.compare_digest(parts[3], _signature(study, int(parts[2])))):
        raise NotFound("This link is incomplete, or was withdrawn. Ask whoever sent it for another.")
    return study


def why_too_late(study: Study, link: str) -> str | None:
    """Why the study's link begins no sitting any more."""
    if study.closed_at:
        return "This study has ended. Thank you for coming."
    expired = now().timestamp() > int(link.split(".")[1])
    return "This link has expired. Ask whoever sent it for another." if expired else None


def _signature(study: Study, expires: int) -> str:
    return hmac.new(study.link_key.encode(), f"{study.id}.{expires}".encode(), "sha256").hexdigest()[:32]
