"""The organizer's pages."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from sequester.accounts.api import SignedIn
from sequester.audit import service as audit
from sequester.audit.schemas import About
from sequester.challenges import service as challenges
from sequester.drafts import service as drafts
from sequester.infra.http import Db, Paged
from sequester.oversight import queue
from sequester.oversight import service as oversight
from sequester.oversight.api import Applied, Filtered
from sequester.oversight.checklist import checklist
from sequester.revisions import rescoring
from sequester.revisions import service as revisions
from sequester.revisions.api import TheRevision
from sequester.submissions import moderation
from sequester.submissions.models import Status
from sequester.teams.roles import Organizing
from sequester_web.rendering import render
from sequester_web.spec_forms import forms_of

router = APIRouter(prefix="/organize")


@router.get("")
def own_challenges(request: Request, user: SignedIn, db: Db, paging: Paged) -> Response:
    return render(request, "organize/index.html", page=challenges.organized_by(db, user, paging))


@router.get("/{challenge}")
def overview(request: Request, viewer: Organizing, db: Db) -> Response:
    challenge = viewer.challenge
    if challenge.definition is None:
        return RedirectResponse(f"/organize/{challenge.slug}/edit", 303)
    phases = challenges.phases(db, challenge)
    return render(
        request,
        "organize/overview.html",
        viewer=viewer,
        phases=list(zip(phases, oversight.phase_counts(db, phases), strict=True)),
        hints={phase.id: challenges.sealed_alike(db, phase) for phase in phases if not phase.revealed_at},
        checks=checklist(db, challenge),
        proposal=revisions.proposal(db, challenge),
    )


@router.get("/{challenge}/edit")
def editor(request: Request, viewer: Organizing, db: Db) -> Response:
    draft = drafts.view(db, viewer)
    return render(request, "organize/edit.html", viewer=viewer, draft=draft, forms=forms_of(draft.text))


@router.get("/{challenge}/edit/revisions/{revision}")
def review(request: Request, revision: TheRevision, viewer: Organizing, db: Db) -> Response:
    shown = rescoring.view(db, viewer.challenge, revision)
    return render(request, "organize/revision.html", viewer=viewer, revision=shown)


@router.get("/{challenge}/data")
def data(request: Request, viewer: Organizing, challenge: Applied, db: Db) -> Response:
    return render(request, "organize/data.html", viewer=viewer, datasets=oversight.datasets(db, challenge))


@router.get("/{challenge}/submissions")
def submissions(request: Request, viewer: Organizing, filters: Filtered, db: Db, paging: Paged) -> Response:
    return render(
        request,
        "organize/submissions.html",
        viewer=viewer,
        filters=filters,
        phases={phase.path: phase for phase in challenges.phases(db, viewer.challenge)},
        statuses=list(Status),
        page=oversight.submissions(db, viewer, filters, paging),
    )


@router.get("/{challenge}/submissions/sanctions")
def sanctions(request: Request, viewer: Organizing, db: Db, paging: Paged) -> Response:
    return render(request, "organize/sanctions.html", viewer=viewer, page=moderation.page(db, viewer.challenge, paging))


@router.get("/{challenge}/queue")
def jobs(request: Request, viewer: Organizing, db: Db) -> Response:
    return render(request, "organize/queue.html", viewer=viewer, queue=queue.view(db, viewer.challenge))


@router.get("/{challenge}/log")
def log(request: Request, viewer: Organizing, db: Db, paging: Paged, about: About = "") -> Response:
    page = audit.page(db, viewer.challenge.id, paging, about)
    return render(request, "organize/log.html", viewer=viewer, page=page, about=about)
