from typing import Annotated, Any

from fastapi import APIRouter, Depends

from sequester.audit import service as audit
from sequester.audit.schemas import About, EventView
from sequester.challenges import service as challenges
from sequester.challenges.api import CHALLENGE
from sequester.challenges.schemas import PhaseView
from sequester.infra.http import Db, Id, Page, Paged
from sequester.revisions import rescoring
from sequester.revisions import service as revisions
from sequester.revisions.models import Revision
from sequester.revisions.schemas import NewRevision, RevisionView, Window
from sequester.submissions.api import ThePhase
from sequester.teams.roles import Organizing

router = APIRouter(prefix=CHALLENGE, tags=["revisions"])


def _revision(revision: Id, viewer: Organizing, db: Db) -> Revision:
    return revisions.get(db, viewer.challenge, revision)


TheRevision = Annotated[Revision, Depends(_revision)]


@router.get("/outline")
def get_outline(viewer: Organizing, db: Db) -> dict[str, Any]:
    return revisions.outline(db, viewer.challenge)


@router.post("/revisions", status_code=201)
def propose_revision(body: NewRevision, viewer: Organizing, db: Db) -> RevisionView:
    return rescoring.view(db, viewer.challenge, revisions.propose(db, viewer, body))


@router.get("/revisions/{revision}")
def get_revision(revision: TheRevision, viewer: Organizing, db: Db) -> RevisionView:
    return rescoring.view(db, viewer.challenge, revision)


@router.post("/revisions/{revision}/apply", status_code=204)
def apply_revision(revision: TheRevision, viewer: Organizing, db: Db) -> None:
    revisions.apply(db, viewer, revision)


@router.delete("/revisions/{revision}", status_code=204)
def drop_revision(revision: TheRevision, viewer: Organizing, db: Db) -> None:
    revisions.drop(db, viewer, revision)


@router.patch("/tracks/{track}/phases/{phase}/window")
def move_window(body: Window, viewer: Organizing, phase: ThePhase, db: Db) -> PhaseView:
    revisions.move_window(db, viewer, phase, body)
    return challenges.phase_view(phase)


@router.get("/events")
def list_events(viewer: Organizing, db: Db, paging: Paged, about: About = "") -> Page[EventView]:
    return audit.page(db, viewer.challenge.id, paging, about)
