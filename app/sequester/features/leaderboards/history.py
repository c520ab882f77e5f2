"""The best score over time."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.features.challenges.models import Phase
from sequester.features.leaderboards import service as leaderboards
from sequester.features.leaderboards.schemas import Best, History
from sequester.features.submissions import visibility
from sequester.features.submissions.entries import counts
from sequester.features.submissions.models import Score, Status, Submission
from sequester.features.teams.models import Team
from sequester.features.teams.roles import Caller
from sequester.stats.published import Key, as_published, sign


def history(db: Session, caller: Caller, phase: Phase) -> list[History]:
    """Return the best scores over time, for each cell that ranks.

    It uses only rounded values and the times of sending. The time of scoring would show how long a container ran,
    and comparing unrounded values would show their hidden decimals.
    """
    allowed = visibility.permissions(caller, phase)
    if not allowed.cells:
        return []
    return leaderboards.kept(
        db, phase, ("history", allowed.partial), lambda: _history(db, caller, phase, allowed.plan.score_key)
    )


def _history(db: Session, caller: Caller, phase: Phase, score_key: str) -> list[History]:
    ready = leaderboards.ready(db, caller, phase)
    found: dict[Key, list[Best]] = {column: [] for column, summary in ready.columns.items() if summary.ranks}
    scored = (
        select(Submission.created_at, Team.name, Submission.name, Score.cells)
        .join(Team, Team.id == Submission.team_id)
        .join(Score, Score.submission_id == Submission.id)
        .where(Submission.phase_id == phase.id, Submission.status == Status.SCORED, counts)
        .where(Score.key == score_key)
        .order_by(Submission.created_at, Submission.id)
    )
    if not phase.live:  # an entry that was replaced under the seal was never on the board
        scored = scored.where(Submission.id.in_([heading.submission for heading in ready.rows.headings]))
    for at, team, name, cells in db.execute(scored, execution_options={"yield_per": 1000}):
        for cell in cells:
            bests = found.get((cell["judge"], cell["collection"], cell["metric"]))
            if bests is None or (value := as_published(cell["value"], ready.board.decimals)) is None:
                continue
            if not bests or sign(cell["metric"]) * (value - bests[-1].value) > 0:
                bests.append(Best(at, team, name, value))
    return [History(*key, bests) for key, bests in found.items() if bests]
