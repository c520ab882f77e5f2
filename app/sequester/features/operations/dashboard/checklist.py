"""What should hold before a challenge opens, read from its present state."""

from collections.abc import Iterator

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge, Phase
from sequester.features.challenges.revisions import service as revisions
from sequester.features.leaderboards.models import Board
from sequester.features.operations.dashboard import service as dashboard
from sequester.features.operations.dashboard.schemas import Check
from sequester.features.submissions.models import Score, Status, Submission
from sequester.features.teams.models import Team, TeamStatus
from sequester.infra import mail, workers
from sequester.stats.bootstrap import ROUGH_UNDER

NO_MAIL = "No mail server is set up, so you must pass on each sign-up and invitation link yourself."


def checklist(db: Session, challenge: Challenge) -> list[Check]:
    phases, revision = challenges.phases(db, challenge), revisions.in_effect(db, challenge)
    checks = {
        "Teams can read what it is about": _texts(challenge),
        "Every phase has a deadline": _deadlines(phases),
        "The data and judges raise no warning": revision.warnings if revision else [],
        "There are enough groups for intervals": _groups(db, challenge),
        "Workers are up for every track": _workers(db, phases),
        "The baselines are scored": _baselines(db, phases),
        "No entry waits to be tried again": _failed_scores(db, phases),
        "A container has been scored on every track": _trials(db, phases),
        "Mail can be sent": [] if mail.is_set_up() else [NO_MAIL],
        "No team waits for approval": _approvals(db, challenge),
    }
    return [Check(title=title, problems=list(problems)) for title, problems in checks.items()]


def _texts(challenge: Challenge) -> Iterator[str]:
    spec = challenge.spec
    yield from (f"Write the {key}." for key in ("description", "rules") if not getattr(spec, key))
    if not spec.terms and any(dataset.release != "nothing" for dataset in spec.datasets.values()):
        yield "Write the terms that teams accept before they download data."


def _deadlines(phases: list[Phase]) -> Iterator[str]:
    if not phases:
        yield "Add a track with a phase."
    yield from (f"{p.short_path} never closes." for p in phases if not (p.spec.closes or p.revealed_at))


def _groups(db: Session, challenge: Challenge) -> Iterator[str]:
    for dataset in dashboard.datasets(db, challenge):
        collections = dataset.statistics.collections.items()
        few = ", ".join(f"{each.groups} in {name!r}" for name, each in collections if each.groups < ROUGH_UNDER)
        if few and dataset.phases:
            yield f"A collection needs {ROUGH_UNDER} groups, and {dataset.name} has {few}."


def _workers(db: Session, phases: list[Phase]) -> Iterator[str]:
    served = {queue for worker in workers.alive(db) for queue in worker.queues}
    for queue in sorted({"light", *("gpu" if phase.plan.track.gpu else "cpu" for phase in phases)}):
        if queue not in served:
            yield f"No worker takes {queue} jobs. Start one with `sequester worker`."
        elif queue != "light" and (reason := workers.why_no_engine(db, queue)):
            yield f"No {queue} worker can run containers. {reason}"


def _baselines(db: Session, phases: list[Phase]) -> Iterator[str]:
    for phase in phases:
        scored = select(Submission.name).filter_by(phase_id=phase.id, team_id=None, built_in=True, retired=False)
        scored = scored.join(Score).where(Score.key == phase.plan.score_key, Score.failure.is_(None))
        done = set(db.scalars(scored))
        if lacking := [name for name in phase.plan.track.all_baselines if name not in done]:
            yield f"{phase.short_path} lacks {', '.join(lacking)}. The queue and the submissions show why."


def _failed_scores(db: Session, phases: list[Phase]) -> Iterator[str]:
    failed = dict(db.execute(select(Board.plan_id, Board.failed).where(Board.failed > 0)).tuples().all())
    for phase in phases:
        if count := failed.get(phase.current_id):
            yield f"{phase.short_path} lacks {count}, so it names no winner. Apply the challenge again to retry them."


def _trials(db: Session, phases: list[Phase]) -> Iterator[str]:
    passed = select(Submission.id).filter_by(status=Status.SCORED, sample_only=False)
    for track in dict.fromkeys(phase.track for phase in phases):
        own = [phase for phase in phases if phase.track == track]
        containers = passed.where(Submission.image_id.is_not(None), Submission.phase_id.in_([p.id for p in own]))
        if not db.scalar(containers.limit(1)):
            yield f"Try one with `sequester submit {own[0].path} IMAGE --baseline`."


def _approvals(db: Session, challenge: Challenge) -> Iterator[str]:
    pending = select(func.count(Team.id)).filter_by(challenge_id=challenge.id, status=TeamStatus.PENDING)
    if count := db.scalar(pending):
        yield f"Approve or reject {count} under Teams."
