"""A team's own pages."""

from fastapi import APIRouter, Request, Response

from sequester.accounts.api import SignedIn
from sequester.accounts.browser import PublicUrl
from sequester.challenges import service as challenges
from sequester.infra import mail
from sequester.infra.http import Db, Id, Paged, Paging
from sequester.registry import service as registry
from sequester.sources import release
from sequester.submissions import quotas, visibility
from sequester.submissions.api import ThePhase
from sequester.submissions.models import FINAL, Submission
from sequester.submissions.service import may_cancel
from sequester.teams import invitations, terms
from sequester.teams.roles import Anyone, Participant
from sequester_web.prose import prose
from sequester_web.rendering import render

router = APIRouter()


@router.get("/c/{challenge}/team")
def team_page(request: Request, viewer: Anyone, _: SignedIn, db: Db) -> Response:
    challenge = challenges.get(db, viewer.challenge.slug)
    team = viewer.team or viewer.unapproved
    if team is None:
        return render(request, "team/register.html", spec=challenge.spec, viewer=viewer)
    return render(
        request,
        "team/team.html",
        spec=challenge.spec,
        team=team,
        phases=challenges.phases(db, challenge),
        invitations=invitations.pending(db, challenge, team),
        terms=terms.view(db, viewer),
        prose=prose,
        downloads=release.offered(db, viewer),
        mailed=mail.is_set_up(),
    )


@router.get("/team/{challenge}/{track}/{phase}")
def phase_page(
    request: Request, viewer: Participant, phase: ThePhase, site: PublicUrl, db: Db, paging: Paged
) -> Response:
    page = visibility.page(db, viewer, phase, paging, baselines=viewer.organizes)
    unfinished = [db.get_one(Submission, each.id) for each in page.items if each.status not in FINAL]
    return render(
        request,
        "team/phase.html",
        spec=viewer.challenge.spec,
        team=viewer.team,
        phase=phase,
        page=page,
        waiting={each.id: visibility.view(db, viewer, each).waiting for each in unfinished},
        quota=quotas.left(db, phase, viewer.team.id) if viewer.team else None,
        images=registry.images_page(db, viewer.owner, Paging()).items,
        site=site,
        viewer=viewer,
        may_cancel=may_cancel,
    )


@router.get("/submissions/{submission}")
def submission_page(request: Request, submission: Id, user: SignedIn, db: Db) -> Response:
    viewer, found = visibility.find(db, user, submission)
    shown, sight = visibility.view(db, viewer, found), visibility.sight(viewer, found.phase, found.team_id)
    return render(
        request,
        "team/submission.html",
        spec=viewer.challenge.spec,
        viewer=viewer,
        phase=found.phase,
        submission=shown,
        sent=found,
        sight=sight,
        may_cancel=may_cancel,
        finished=shown.status in FINAL,
        details=visibility.details(db, viewer, found) if sight.details and shown.cells else None,
    )
