from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge, Phase
from sequester.features.challenges.sources import service as sources
from sequester.features.operations.dashboard.schemas import DatasetView, Filters, PhaseCounts, RevealPreview
from sequester.features.submissions import visibility
from sequester.features.submissions.entries import free_of
from sequester.features.submissions.models import FINAL, Status, Submission
from sequester.features.submissions.schemas import SubmissionSummary
from sequester.features.teams.models import Team
from sequester.features.teams.roles import Caller
from sequester.infra.http import Page, Paging

ONLY = {
    "twins": Submission.twin_id.is_not(None),
    "sanctioned": ~free_of("hidden", "disqualified"),
    "baselines": Submission.team_id.is_(None),
}


def submissions(db: Session, caller: Caller, filters: Filters, paging: Paging) -> Page[SubmissionSummary]:
    phases = [each for each in challenges.phases(db, caller.challenge) if filters.phase in ("", each.short_path)]
    query = select(Submission).where(Submission.phase_id.in_([phase.id for phase in phases]))
    if part := filters.team.strip():
        alike = Team.name.contains(part, autoescape=True) | Team.folded_name.contains(part.casefold(), autoescape=True)
        query = query.where(
            Submission.team_id.in_(select(Team.id).where(Team.challenge_id == caller.challenge.id, alike))
        )
    if filters.status:
        query = query.filter_by(status=filters.status)
    if filters.only:
        query = query.where(ONLY[filters.only])
    found, following = paging.rows(db, query, Submission.id)
    return Page(items=visibility.summaries(db, caller, found), next=following)


def phase_counts(db: Session, phases: list[Phase]) -> list[PhaseCounts]:
    """Count what teams have entered, without baselines and sample runs."""
    states = (Submission.status == Status.SCORED, Submission.status == Status.FAILED, Submission.status.not_in(FINAL))
    counted = select(Submission.phase_id, func.count(Submission.team_id.distinct()), *map(func.count().filter, states))
    entered = counted.where(Submission.team_id.is_not(None), ~Submission.sample_only).group_by(Submission.phase_id)
    rows = db.execute(entered.where(Submission.phase_id.in_([phase.id for phase in phases])))
    found = {row[0]: row[1:] for row in rows}
    keys = ("teams", "scored", "failed", "unfinished")
    return [PhaseCounts(phase=p.short_path, **dict(zip(keys, found.get(p.id, [0] * 4), strict=True))) for p in phases]


def reveal_preview(db: Session, phase: Phase) -> RevealPreview:
    return RevealPreview(
        open=phase.state == "open",
        unfinished=phase_counts(db, [phase])[0].unfinished,
        hints_at=[other.path for other in challenges.sealed_alike(db, phase)],
    )


def datasets(db: Session, challenge: Challenge) -> list[DatasetView]:
    phases, views = challenges.phases(db, challenge), []
    for name, table in challenge.spec.datasets.items():
        facts = sources.get(db, challenge, challenge.sources[f"datasets.{name}"]).facts
        views.append(
            DatasetView(
                name=name,
                format=table.format,
                release=table.release,
                phases=[phase.short_path for phase in phases if phase.spec.dataset == name],
                warnings=facts["warnings"],
                statistics=facts["statistics"],
            )
        )
    return views
