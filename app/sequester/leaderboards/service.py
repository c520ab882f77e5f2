import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.challenges.models import Phase
from sequester.leaderboards.models import Board
from sequester.leaderboards.schemas import Leaderboard
from sequester.submissions import visibility
from sequester.teams.roles import Viewer


def board_json(db: Session, viewer: Viewer, phase: Phase) -> bytes:
    """A `Leaderboard`. While it is sealed it has no rows at all, as even their order would tell."""
    shown = visibility.sight(viewer, phase).cells
    board = db.execute(select(Board.pending, Board.rows).filter_by(plan_id=phase.current_id)).first() if shown else None
    pending, rows = board or (0, b"[]")
    return msgspec.json.encode({"sealed": phase.sealed, "pending": pending, "rows": msgspec.Raw(rows)})


def board(db: Session, viewer: Viewer, phase: Phase) -> Leaderboard:
    return msgspec.json.decode(board_json(db, viewer, phase), type=Leaderboard)


def details_json(db: Session, viewer: Viewer, phase: Phase) -> bytes:
    """A `LeaderboardDetails`."""
    visibility.require_details(viewer, phase)
    return db.scalar(select(Board.details).filter_by(plan_id=phase.current_id)) or b'{"rows":[]}'
