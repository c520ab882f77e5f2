"""The organizer's pages."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from sequester.features.accounts.api import SignedIn
from sequester.features.challenges import announcements
from sequester.features.challenges import service as challenges
from sequester.features.challenges.drafts import service as drafts
from sequester.features.challenges.revisions import corrections, rescoring
from sequester.features.challenges.revisions import service as revisions
from sequester.features.challenges.revisions.api import TheRevision
from sequester.features.operations.dashboard import queue
from sequester.features.operations.dashboard import service as dashboard
from sequester.features.operations.dashboard.api import Applied, Filtered
from sequester.features.operations.dashboard.checklist import checklist
from sequester.features.reports import service as reports
from sequester.features.studies import monitoring
from sequester.features.studies.api import TheStudy
from sequester.features.studies.schemas import Design
from sequester.features.submissions import moderation
from sequester.features.submissions.models import Status
from sequester.features.teams import invitations, organizers, signup
from sequester.features.teams import service as teams
from sequester.features.teams.models import TeamStatus
from sequester.features.teams.roles import Organizing
from sequester.infra import audit, mail
from sequester.infra.audit import About
from sequester.infra.http import Db, Paged, Paging
from sequester_web.rendering import render
from sequester_web.spec_forms import forms_of

router = APIRouter(prefix="/organize")


@router.get("")
def index_page(request: Request, user: SignedIn, db: Db, paging: Paged) -> Response:
    return render(request, "organize/index.html", page=challenges.organized_by(db, user, paging))


@router.get("/{challenge}")
def overview_page(request: Request, caller: Organizing, db: Db) -> Response:
    challenge = caller.challenge
    if challenge.definition is None:
        return RedirectResponse(f"/organize/{challenge.slug}/edit", 303)
    phases = challenges.phases(db, challenge)
    return render(
        request,
        "organize/overview.html",
        who=caller,
        phases=list(zip(phases, dashboard.phase_counts(db, phases), strict=True)),
        hints={phase.id: challenges.sealed_alike(db, phase) for phase in phases if not phase.revealed_at},
        checks=checklist(db, challenge),
        corrections=list(corrections.offered(db, challenge)),
        proposal=revisions.proposal(db, challenge),
    )


@router.get("/{challenge}/edit")
def edit_page(request: Request, caller: Organizing, db: Db) -> Response:
    draft = drafts.view(db, caller)
    return render(request, "organize/edit.html", who=caller, draft=draft, tables=forms_of(draft.text))


@router.get("/{challenge}/edit/revisions/{revision}")
def revision_page(request: Request, revision: TheRevision, caller: Organizing, db: Db) -> Response:
    shown = rescoring.view(db, caller.challenge, revision)
    return render(request, "organize/revision.html", who=caller, revision=shown)


@router.get("/{challenge}/data")
def data_page(request: Request, caller: Organizing, challenge: Applied, db: Db) -> Response:
    return render(request, "organize/data.html", who=caller, datasets=dashboard.datasets(db, challenge))


@router.get("/{challenge}/teams")
def teams_page(
    request: Request, caller: Organizing, db: Db, paging: Paged, status: TeamStatus | None = None
) -> Response:
    challenge = caller.challenge
    return render(
        request,
        "organize/teams.html",
        who=caller,
        chosen=status,
        page=teams.page(db, challenge, paging, status),
        organizers=organizers.of(db, challenge),
        invitations=invitations.pending(db, challenge, None),
        links=signup.to_pass_on(db, challenge, Paging(limit=500)).items,
        mailed=mail.is_set_up(),
    )


@router.get("/{challenge}/submissions")
def submissions_page(request: Request, caller: Organizing, filters: Filtered, db: Db, paging: Paged) -> Response:
    return render(
        request,
        "organize/submissions.html",
        who=caller,
        filters=filters,
        phases={phase.path: phase for phase in challenges.phases(db, caller.challenge)},
        statuses=list(Status),
        page=dashboard.submissions(db, caller, filters, paging),
    )


@router.get("/{challenge}/submissions/sanctions")
def sanctions_page(request: Request, caller: Organizing, db: Db, paging: Paged) -> Response:
    return render(request, "organize/sanctions.html", who=caller, page=moderation.page(db, caller.challenge, paging))


@router.get("/{challenge}/queue")
def queue_page(request: Request, caller: Organizing, db: Db) -> Response:
    return render(request, "organize/queue.html", who=caller, queue=queue.view(db, caller.challenge))


@router.get("/{challenge}/studies")
def studies_page(request: Request, caller: Organizing, paging: Paged, db: Db) -> Response:
    phases = [phase for phase in challenges.phases(db, caller.challenge) if phase.plan.track.rated]
    found = monitoring.page(db, caller.challenge, paging)
    return render(request, "organize/studies.html", who=caller, phases=phases, studies=found, design=Design())


@router.get("/{challenge}/studies/{study}")
def study_page(request: Request, caller: Organizing, study: TheStudy, paging: Paged, db: Db) -> Response:
    view, sittings = monitoring.view(db, study), monitoring.sitting_page(db, study, paging)
    return render(request, "organize/study.html", who=caller, study=view, sittings=sittings)


@router.get("/{challenge}/announcements")
def announcements_page(request: Request, caller: Organizing, db: Db, paging: Paged) -> Response:
    page = announcements.page(db, caller.challenge, paging)
    return render(request, "organize/announcements.html", who=caller, page=page)


@router.get("/{challenge}/report")
def report_page(request: Request, caller: Organizing, db: Db) -> Response:
    made = [reports.view(db, report) for report in reports.latest(db, caller.challenge)]
    phases = challenges.phases(db, caller.challenge)
    return render(request, "organize/report.html", who=caller, phases=phases, reports=made)


@router.get("/{challenge}/log")
def log_page(request: Request, caller: Organizing, db: Db, paging: Paged, about: About = "") -> Response:
    page = audit.page(db, caller.challenge.id, paging, about)
    return render(request, "organize/log.html", who=caller, page=page, about=about)
