"""A team's own pages."""

from fastapi import APIRouter, Request, Response

from sequester.features.accounts.api import SignedIn
from sequester.features.accounts.browser import PublicUrl
from sequester.features.challenges import service as challenges
from sequester.features.challenges.sources import release
from sequester.features.submissions import quotas, visibility
from sequester.features.submissions.api import ThePhase
from sequester.features.submissions.models import FINAL, Submission
from sequester.features.submissions.service import may_cancel
from sequester.features.teams import invitations, terms
from sequester.features.teams.roles import Anyone, Participant
from sequester.features.uploads import service as uploads
from sequester.infra import mail
from sequester.infra.http import Db, Id, Paged, Paging
from sequester_web.rendering import render

router = APIRouter()


@router.get("/c/{challenge}/team")
def team_page(request: Request, caller: Anyone, _: SignedIn, db: Db) -> Response:
    challenge = challenges.get(db, caller.challenge.slug)
    team = caller.team or caller.unapproved
    if team is None:
        return render(request, "team/register.html", spec=challenge.spec, who=caller)
    return render(
        request,
        "team/team.html",
        spec=challenge.spec,
        team=team,
        phases=challenges.phases(db, challenge),
        invitations=invitations.pending(db, challenge, team),
        terms=terms.view(db, caller),
        downloads=release.offered(db, caller),
        mailed=mail.is_set_up(),
    )


@router.get("/team/{challenge}/{track}/{phase}")
def phase_page(
    request: Request, caller: Participant, phase: ThePhase, site: PublicUrl, db: Db, paging: Paged
) -> Response:
    page = visibility.page(db, caller, phase, paging, baselines=caller.organizes)
    unfinished = [db.get_one(Submission, each.id) for each in page.items if each.status not in FINAL]
    return render(
        request,
        "team/phase.html",
        spec=caller.challenge.spec,
        team=caller.team,
        phase=phase,
        page=page,
        waiting={each.id: visibility.view(db, caller, each).waiting for each in unfinished},
        quota=quotas.left(db, phase, caller.team.id) if caller.team else None,
        images=uploads.images_page(db, caller.owner, Paging()).items,
        site=site,
        who=caller,
        may_cancel=may_cancel,
    )


@router.get("/submissions/{submission}")
def submission_page(request: Request, submission: Id, user: SignedIn, db: Db) -> Response:
    caller, found = visibility.find(db, user, submission)
    shown, permissions = visibility.view(db, caller, found), visibility.permissions(caller, found.phase, found.team_id)
    return render(
        request,
        "team/submission.html",
        spec=caller.challenge.spec,
        who=caller,
        phase=found.phase,
        submission=shown,
        sent=found,
        permissions=permissions,
        may_cancel=may_cancel,
        finished=shown.status in FINAL,
        details=visibility.details(db, caller, found) if permissions.details and shown.cells else None,
    )
