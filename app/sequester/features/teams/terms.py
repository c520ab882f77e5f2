"""The terms of a challenge's data. Each person accepts them, and again when their wording changes."""

import hashlib

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, Forbidden
from sequester.features.challenges import service as challenges
from sequester.features.teams.models import Acceptance
from sequester.features.teams.roles import Caller
from sequester.features.teams.schemas import TermsView
from sequester.infra.database import insert_new


def view(db: Session, caller: Caller) -> TermsView:
    text = challenges.get(db, caller.challenge.slug).spec.terms
    version = hashlib.sha256(text.encode()).hexdigest()[:16]
    agreed = select(Acceptance.id).filter_by(challenge_id=caller.challenge.id, user_id=caller.user.id, version=version)
    return TermsView(text=text, version=version, accepted=not text or caller.organizes or bool(db.scalar(agreed)))


def accept(db: Session, caller: Caller, version: str) -> TermsView:
    terms, challenge, user = view(db, caller), caller.challenge, caller.user
    if version != terms.version:
        raise Conflict("The terms have changed since you read them. Read them again.")
    if not terms.accepted:
        insert_new(db, Acceptance, [{"challenge_id": challenge.id, "user_id": user.id, "version": version}])
        caller.record(db, "terms.accepted", version=version)
    return view(db, caller)


def require(db: Session, caller: Caller) -> None:
    if not view(db, caller).accepted:
        slug = caller.challenge.slug
        raise Forbidden(f"Accept the terms of {slug} first, on your team's page or with `sequester terms {slug}`.")
