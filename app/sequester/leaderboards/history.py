"""The best score over time."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.challenges.models import Phase
from sequester.leaderboards import service as leaderboards
from sequester.leaderboards.schemas import Best, History
from sequester.scoring.published import Key, as_published, sign
from sequester.submissions import visibility
from sequester.submissions.entries import counts
from sequester.submissions.models import Score, Status, Submission
from sequester.teams.models import Team
from sequester.teams.roles import Viewer


def history(db: Session, viewer: Viewer, phase: Phase) -> list[History]:
    """For each cell that ranks. It tells only what the board has shown, and is dated by when entries were sent.

    The time of scoring would give away how long a container ran, and so would a comparison of unrounded values
    their hidden decimals.
    """
    allowed = visibility.sight(viewer, phase)
    if not allowed.cells:
        return []
    return leaderboards.kept(
        db, phase, ("history", allowed.partial), lambda: _history(db, viewer, phase, allowed.plan.score_key)
    )


def _history(db: Session, viewer: Viewer, phase: Phase, score_key: str) -> list[History]:
    ready = leaderboards.ready(db, viewer, phase)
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
