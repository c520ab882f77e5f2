"""The terms of a challenge's data. Each person accepts them, and again when their wording changes."""

import hashlib

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.audit import service as audit
from sequester.challenges import service as challenges
from sequester.errors import Conflict, Forbidden
from sequester.infra.database import insert_new
from sequester.teams.models import Acceptance
from sequester.teams.roles import Viewer
from sequester.teams.schemas import TermsView


def view(db: Session, viewer: Viewer) -> TermsView:
    text = challenges.get(db, viewer.challenge.slug).spec.terms
    version = hashlib.sha256(text.encode()).hexdigest()[:16]
    agreed = select(Acceptance.id).filter_by(challenge_id=viewer.challenge.id, user_id=viewer.user.id, version=version)
    return TermsView(text=text, version=version, accepted=not text or viewer.organizes or bool(db.scalar(agreed)))


def accept(db: Session, viewer: Viewer, version: str) -> TermsView:
    terms, challenge, user = view(db, viewer), viewer.challenge, viewer.user
    if version != terms.version:
        raise Conflict("The terms have changed since you read them. Read them again.")
    if not terms.accepted:
        insert_new(db, Acceptance, [{"challenge_id": challenge.id, "user_id": user.id, "version": version}])
        audit.record(db, "terms.accepted", actor_id=user.id, challenge_id=challenge.id, version=version)
    return view(db, viewer)


def require(db: Session, viewer: Viewer) -> None:
    if not view(db, viewer).accepted:
        slug = viewer.challenge.slug
        raise Forbidden(f"Accept the terms of {slug} first, on your team's page or with `sequester terms {slug}`.")
