"""The organizer's pages."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from sequester.accounts.api import SignedIn
from sequester.announcements import service as announcements
from sequester.audit import service as audit
from sequester.audit.schemas import About
from sequester.challenges import service as challenges
from sequester.drafts import service as drafts
from sequester.infra import mail
from sequester.infra.http import Db, Paged, Paging
from sequester.oversight import queue
from sequester.oversight import service as oversight
from sequester.oversight.api import Applied, Filtered
from sequester.oversight.checklist import checklist
from sequester.reports import service as reports
from sequester.revisions import corrections, rescoring
from sequester.revisions import service as revisions
from sequester.revisions.api import TheRevision
from sequester.studies import monitoring, planning
from sequester.studies.api import TheStudy
from sequester.studies.schemas import Design
from sequester.submissions import moderation
from sequester.submissions.models import Status
from sequester.teams import entrance, invitations, organizers
from sequester.teams import service as teams
from sequester.teams.models import TeamStatus
from sequester.teams.roles import Organizing
from sequester_web.prose import prose
from sequester_web.rendering import render
from sequester_web.spec_forms import forms_of

router = APIRouter(prefix="/organize")


@router.get("")
def index_page(request: Request, user: SignedIn, db: Db, paging: Paged) -> Response:
    return render(request, "organize/index.html", page=challenges.organized_by(db, user, paging))


@router.get("/{challenge}")
def overview_page(request: Request, viewer: Organizing, db: Db) -> Response:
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
        corrections=list(corrections.offered(db, challenge)),
        proposal=revisions.proposal(db, challenge),
    )


@router.get("/{challenge}/edit")
def edit_page(request: Request, viewer: Organizing, db: Db) -> Response:
    draft = drafts.view(db, viewer)
    return render(request, "organize/edit.html", viewer=viewer, draft=draft, tables=forms_of(draft.text))


@router.get("/{challenge}/edit/revisions/{revision}")
def revision_page(request: Request, revision: TheRevision, viewer: Organizing, db: Db) -> Response:
    shown = rescoring.view(db, viewer.challenge, revision)
    return render(request, "organize/revision.html", viewer=viewer, revision=shown)


@router.get("/{challenge}/data")
def data_page(request: Request, viewer: Organizing, challenge: Applied, db: Db) -> Response:
    return render(request, "organize/data.html", viewer=viewer, datasets=oversight.datasets(db, challenge))


@router.get("/{challenge}/teams")
def teams_page(
    request: Request, viewer: Organizing, db: Db, paging: Paged, status: TeamStatus | None = None
) -> Response:
    challenge = viewer.challenge
    return render(
        request,
        "organize/teams.html",
        viewer=viewer,
        chosen=status,
        page=teams.page(db, challenge, paging, status),
        organizers=organizers.of(db, challenge),
        invitations=invitations.pending(db, challenge, None),
        links=entrance.to_pass_on(db, challenge, Paging(limit=500)).items,
        mailed=mail.is_set_up(),
    )


@router.get("/{challenge}/submissions")
def submissions_page(request: Request, viewer: Organizing, filters: Filtered, db: Db, paging: Paged) -> Response:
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
def sanctions_page(request: Request, viewer: Organizing, db: Db, paging: Paged) -> Response:
    return render(request, "organize/sanctions.html", viewer=viewer, page=moderation.page(db, viewer.challenge, paging))


@router.get("/{challenge}/queue")
def queue_page(request: Request, viewer: Organizing, db: Db) -> Response:
    return render(request, "organize/queue.html", viewer=viewer, queue=queue.view(db, viewer.challenge))


@router.get("/{challenge}/studies")
def studies_page(request: Request, viewer: Organizing, paging: Paged, db: Db) -> Response:
    phases = list(filter(planning.is_rated, challenges.phases(db, viewer.challenge)))
    found = monitoring.page(db, viewer.challenge, paging)
    return render(request, "organize/studies.html", viewer=viewer, phases=phases, studies=found, design=Design())


@router.get("/{challenge}/studies/{study}")
def study_page(request: Request, viewer: Organizing, study: TheStudy, paging: Paged, db: Db) -> Response:
    view, sittings = monitoring.view(db, study), monitoring.sitting_page(db, study, paging)
    return render(request, "organize/study.html", viewer=viewer, study=view, sittings=sittings)


@router.get("/{challenge}/announcements")
def announcements_page(request: Request, viewer: Organizing, db: Db, paging: Paged) -> Response:
    page = announcements.page(db, viewer.challenge, paging)
    return render(request, "organize/announcements.html", viewer=viewer, page=page, prose=prose)


@router.get("/{challenge}/report")
def report_page(request: Request, viewer: Organizing, db: Db) -> Response:
    made = [reports.view(db, report) for report in reports.latest(db, viewer.challenge)]
    phases = challenges.phases(db, viewer.challenge)
    return render(request, "organize/report.html", viewer=viewer, phases=phases, reports=made)


@router.get("/{challenge}/log")
def log_page(request: Request, viewer: Organizing, db: Db, paging: Paged, about: About = "") -> Response:
    page = audit.page(db, viewer.challenge.id, paging, about)
    return render(request, "organize/log.html", viewer=viewer, page=page, about=about)
