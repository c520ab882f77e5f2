"""How ranks moved from the public part to the private one."""

from sqlalchemy.orm import Session

from sequester.challenges.models import Phase
from sequester.errors import Forbidden, NotFound
from sequester.leaderboards import service as leaderboards
from sequester.leaderboards.rows import Rows
from sequester.leaderboards.schemas import RankMove
from sequester.submissions import visibility
from sequester.teams.roles import Viewer


def moves(db: Session, viewer: Viewer, phase: Phase) -> list[RankMove]:
    """A line for each team, in the private board's order."""
    if phase.plan.split is None:
        raise NotFound(f"{phase.path} has no private part, so it has one ranking only.")
    if visibility.sight(viewer, phase).partial:
        raise Forbidden("The private part's ranks wait for the reveal.")
    public, private = (_ranked(leaderboards.ready(db, viewer, phase, public=each).rows) for each in (True, False))
    found = []
    for team in private | public:
        before, after = public.get(team), private.get(team)
        found.append(RankMove(team, before, after, before - after if before and after else None))
    return found


def _ranked(rows: Rows) -> dict[str, int]:
    return {team: rank for team, rank in rows.ranks().items() if rank}
