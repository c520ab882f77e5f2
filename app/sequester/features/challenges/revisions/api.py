from typing import Annotated, Any

from fastapi import APIRouter, Depends

from sequester.features.challenges import service as challenges
from sequester.features.challenges.api import CHALLENGE
from sequester.features.challenges.revisions import rescoring
from sequester.features.challenges.revisions import service as revisions
from sequester.features.challenges.revisions.models import Revision
from sequester.features.challenges.revisions.schemas import NewRevision, RevisionView, Window
from sequester.features.challenges.schemas import PhaseView
from sequester.features.submissions.api import ThePhase
from sequester.features.teams.roles import Organizing
from sequester.infra import audit
from sequester.infra.audit import About, EventView
from sequester.infra.http import Db, Id, Page, Paged

router = APIRouter(prefix=CHALLENGE, tags=["revisions"])


def _revision(revision: Id, caller: Organizing, db: Db) -> Revision:
    return revisions.get(db, caller.challenge, revision)


TheRevision = Annotated[Revision, Depends(_revision)]


@router.get("/outline")
def get_outline(caller: Organizing, db: Db) -> dict[str, Any]:
    return revisions.outline(db, caller.challenge)


@router.post("/revisions", status_code=201)
def propose_revision(body: NewRevision, caller: Organizing, db: Db) -> RevisionView:
    return rescoring.view(db, caller.challenge, revisions.propose(db, caller, body))


@router.get("/revisions/{revision}")
def get_revision(revision: TheRevision, caller: Organizing, db: Db) -> RevisionView:
    return rescoring.view(db, caller.challenge, revision)


@router.post("/revisions/{revision}/apply", status_code=204)
def apply_revision(revision: TheRevision, caller: Organizing, db: Db) -> None:
    revisions.apply(db, caller, revision)


@router.delete("/revisions/{revision}", status_code=204)
def drop_revision(revision: TheRevision, caller: Organizing, db: Db) -> None:
    revisions.drop(db, caller, revision)


@router.patch("/tracks/{track}/phases/{phase}/window")
def move_window(body: Window, caller: Organizing, phase: ThePhase, db: Db) -> PhaseView:
    revisions.move_window(db, caller, phase, body)
    return challenges.phase_view(phase)


@router.get("/events")
def list_events(caller: Organizing, db: Db, paging: Paged, about: About = "") -> Page[EventView]:
    return audit.page(db, caller.challenge.id, paging, about)
