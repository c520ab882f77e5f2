"""One challenge's part of the queue."""

from sqlalchemy import ColumnElement, Select, exists, func, or_, select
from sqlalchemy.orm import Session

from sequester.features.challenges.drafts.models import Draft
from sequester.features.challenges.models import Challenge, Phase
from sequester.features.challenges.sources.models import Source
from sequester.features.operations.dashboard.schemas import Capacity, JobView, QueueView
from sequester.features.submissions.models import Submission
from sequester.features.teams.models import Team
from sequester.infra import workers
from sequester.infra.jobs import ORDER, Job

SHOWN = 100


def _ids_of(challenge: Challenge) -> Select[int]:
    def names(table: type[Submission | Phase | Source | Draft]) -> ColumnElement[bool]:
        named: ColumnElement[int] = Job.arguments[f"{table.__name__.lower()}_id"].as_integer()
        return table.id == named

    own = exists().where(names(Submission), Submission.phase_id == Phase.id, Phase.challenge_id == challenge.id)
    others = [exists().where(names(table), table.challenge_id == challenge.id) for table in (Phase, Source, Draft)]
    return select(Job.id).where(or_(own, *others)).correlate(None)


def view(db: Session, challenge: Challenge) -> QueueView:
    own = Job.id.in_(_ids_of(challenge))
    everything, running = db.execute(select(func.count(), func.count(Job.worker)).where(own)).one()
    rank = func.row_number().over(partition_by=Job.queue, order_by=ORDER)
    places = select(Job.id, rank.label("place")).where(Job.worker.is_(None)).subquery()
    rows = db.execute(
        select(Job, places.c.place, Team.name)
        .outerjoin(places, places.c.id == Job.id)
        .outerjoin(Team, Team.id == Job.team_id)
        .where(own)
        .order_by(Job.worker.is_(None), *ORDER)
        .limit(SHOWN)
    ).all()
    needs = {(job.queue, job.needs_engine): job for job, place, _ in rows if place}
    stuck = {need: workers.why_stuck(db, job) for need, job in needs.items()}
    jobs = [
        JobView(
            id=job.id,
            created_at=job.created_at,
            kind=job.kind,
            queue=job.queue,
            submission=job.arguments.get("submission_id"),
            team=team,
            attempt=job.attempt,
            place=place,
            stuck=stuck[job.queue, job.needs_engine] if place else None,
        )
        for job, place, team in rows
    ]
    up = [Capacity.model_validate(worker) for worker in workers.alive(db)]
    return QueueView(running=running, waiting=everything - running, jobs=jobs, workers=up)
