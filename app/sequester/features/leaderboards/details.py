"""Each class's values, a page of entries at a time. They are far larger than a board, so it does not hold them."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.features.challenges.models import Phase
from sequester.features.leaderboards import service as leaderboards
from sequester.features.leaderboards.rows import paged
from sequester.features.leaderboards.schemas import ClassValues, LeaderboardDetails, Row, RowDetails
from sequester.features.submissions import visibility
from sequester.features.submissions.models import Score
from sequester.features.teams.roles import Caller
from sequester.infra.blobs import store


def details(db: Session, caller: Caller, phase: Phase, *, find: str, page: int, size: int) -> LeaderboardDetails:
    """Return one page of rows: first the baselines, then the entries that match `find`, in the board's order."""
    visibility.require_details(caller, phase)
    rows = leaderboards.ready(db, caller, phase).rows
    baselines = [at for at, heading in enumerate(rows.headings) if heading.team is None]
    found = [at for at, heading in enumerate(rows.headings) if heading.team is not None and heading.matches(find)]
    places, page, pages = paged(baselines + found, page, size)
    shown: list[Row] = [rows[at] for at in places]
    of_plan = select(Score).filter_by(key=visibility.permissions(caller, phase).plan.score_key)
    on_page = of_plan.where(Score.submission_id.in_({row.submission for row in shown}))
    scores = {score.submission_id: score for score in db.scalars(on_page)}
    return LeaderboardDetails([_of_row(row, scores[row.submission]) for row in shown], page, pages)


def _of_row(row: Row, score: Score) -> RowDetails:
    judges = {cell.judge for cell in row.cells}  # a baseline may have a row for each
    cells = [cell for cell in store().load(score.measured or "", list[ClassValues]) if cell.judge in judges]
    return RowDetails(row.team, row.name, score.unchanged, cells)
