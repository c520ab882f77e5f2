"""How ranks moved from the public part to the private one."""

from sqlalchemy.orm import Session

from sequester.challenges.models import Phase
from sequester.errors import Forbidden, NotFound
from sequester.leaderboards import service as leaderboards
from sequester.leaderboards.schemas import Row
from sequester.leaderboards.views import RankMove
from sequester.submissions import visibility
from sequester.teams.roles import Viewer


def moves(db: Session, viewer: Viewer, phase: Phase) -> list[RankMove]:
    """A line for each team, in the private board's order."""
    if phase.plan.split is None:
        raise NotFound(f"{phase.path} has no private part, so it has one ranking only.")
    if visibility.sight(viewer, phase).partial:
        raise Forbidden("The private part's ranks wait for the reveal.")
    public, private = (_ranks(leaderboards.board(db, viewer, phase, public=each).rows) for each in (True, False))
    found = []
    for team in private | public:
        before, after = public.get(team), private.get(team)
        found.append(RankMove(team, before, after, before - after if before and after else None))
    return found


def _ranks(rows: list[Row]) -> dict[str, int]:
    return {row.team: row.rank for row in rows if row.team and row.rank}
