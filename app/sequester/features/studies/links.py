"""Signed, expiring links, by which raters come without an account."""

import hmac
import re
from datetime import UTC, datetime, timedelta

from sqlalchemy.orm import Session

from sequester.errors import NotFound, Refusal
from sequester.features.studies.models import Study
from sequester.features.studies.schemas import Link
from sequester.infra.database import now

# Prolific fills these in for each participant, and the participant returns to its completion address with `?cc=CODE`.
PROLIFIC_QUERY = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
PROLIFIC_COMPLETION = "https://app.prolific.com/submissions/complete"


def make(study: Study, site: str, hours: float) -> Link:
    expires = int((now() + timedelta(hours=hours)).timestamp())
    url = f"{site}/rate/{study.id}.{expires}.{_signature(study, expires)}"
    prolific_url = f"{url}?{PROLIFIC_QUERY}" if study.design.completion_code else None
    return Link(url=url, expires_at=datetime.fromtimestamp(expires, UTC), prolific_url=prolific_url)


def study_of(db: Session, link: str) -> Study:
    """Return the link's study, even if the link has expired, because an open sitting may continue."""
    parts = re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,12})\.([0-9a-f]{32})", link)
    study = db.get(Study, int(parts[1])) if parts else None
    if not (parts and study and hmac.compare_digest(parts[3], _signature(study, int(parts[2])))):
        raise NotFound("This link is incomplete, or was withdrawn. Ask whoever sent it for another.")
    return study


def why_too_late(study: Study, link: str) -> str | None:
    """Return why the link can no longer begin a sitting, or None if it can."""
    if study.closed_at:
        return "This study has ended. Thank you for coming."
    expired = now().timestamp() > int(link.split(".")[1])
    return "This link has expired. Ask whoever sent it for another." if expired else None


def check_prolific_ids(participant: str, session: str) -> None:
    """Refuse a missing ID or an unfilled placeholder, with which many people would share one sitting."""
    if (participant or session) and not all(re.fullmatch(r"[\w-]{1,100}", each) for each in (participant, session)):
        raise Refusal("This link has no valid PROLIFIC_PID or SESSION_ID. Open the study from Prolific.")


def _signature(study: Study, expires: int) -> str:
    return hmac.new(study.link_key.encode(), f"{study.id}.{expires}".encode(), "sha256").hexdigest()[:32]
