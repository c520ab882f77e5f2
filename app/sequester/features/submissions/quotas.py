"""How much a team may still submit. It is counted from the submissions themselves, so it cannot drift."""

from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, OverQuota
from sequester.features.challenges.models import Phase
from sequester.features.submissions.models import FINAL, Grant, Status, Submission
from sequester.features.submissions.schemas import NewGrant, Quota
from sequester.features.teams import service as teams
from sequester.features.teams.roles import Caller
from sequester.infra.database import now

MAX_UNFINISHED = 50  # sample runs are free, but not without end


def left(db: Session, phase: Phase, team_id: int) -> Quota:
    midnight = now().replace(hour=0, minute=0, second=0, microsecond=0)
    own = select(Submission.name, Submission.status, Submission.charge, Submission.retired, Submission.created_at)
    submitted = db.execute(own.filter_by(phase_id=phase.id, team_id=team_id, sample_only=False)).all()
    counted = [each for each in submitted if each.charge == "submission"]
    grants = db.scalars(select(Grant).filter_by(phase_id=phase.id, team_id=team_id)).all()
    spec = phase.spec

    today = spec.submissions_per_day + sum(grant.submissions for grant in grants if grant.created_at >= midnight)
    today -= sum(each.created_at >= midnight for each in counted)
    ever = spec.submissions_total and spec.submissions_total + sum(g.submissions for g in grants) - len(counted)
    failures = (
        spec.max_failures + sum(grant.failures for grant in grants) - sum(s.charge == "failure" for s in submitted)
    )
    return Quota(
        submissions_left=max(0, today if ever is None else min(today, ever)),
        resets_at=midnight + timedelta(days=1) if ever is None or ever > max(today, 0) else None,
        failures_left=max(0, failures),
        algorithms=sorted({each.name for each in submitted if not each.retired and each.status != Status.FAILED}),
        max_algorithms=phase.plan.track.max_algorithms,
    )


def check(db: Session, phase: Phase, team_id: int, name: str | None, *, sample_only: bool) -> None:
    """Refuse a submission that is over the team's quota. The answer holds only while the phase is locked."""
    unfinished = select(func.count(Submission.id)).filter_by(phase_id=phase.id, team_id=team_id)
    if (db.scalar(unfinished.where(Submission.status.not_in(FINAL))) or 0) >= MAX_UNFINISHED:
        raise OverQuota(f"{MAX_UNFINISHED} of your submissions are still in the queue. Wait for one, or cancel one.")
    if sample_only:
        return
    quota = left(db, phase, team_id)
    if not quota.failures_left:
        raise OverQuota(
            "Too many of your runs have failed on the secret images. Debug with --sample-only, which is free, "
            "and ask the organizers for more tries."
        )
    if not quota.submissions_left:
        more = f"More come at {quota.resets_at:%Y-%m-%d %H:%M} UTC." if quota.resets_at else "No more will come."
        raise OverQuota(f"You have used all your submissions in {phase.path}. {more}")
    if name and not quota.has_room_for(name):
        raise Conflict(
            f"A team may have {quota.max_algorithms} algorithms. Yours are {', '.join(map(repr, quota.algorithms))}. "
            f"Submit under one of those names, or free one with `sequester retire {phase.path} NAME`."
        )


def grant(db: Session, caller: Caller, phase: Phase, new: NewGrant) -> Quota:
    team = teams.named(db, phase.challenge, new.team)
    db.add(Grant(phase_id=phase.id, team_id=team.id, submissions=new.submissions, failures=new.failures))
    caller.record(db, "quota.granted", phase=phase.path, **dict(new))
    return left(db, phase, team.id)
