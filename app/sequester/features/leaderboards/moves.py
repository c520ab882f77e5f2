"""How ranks moved from the public part to the private one."""

from sqlalchemy.orm import Session

from sequester.errors import Forbidden, NotFound
from sequester.features.challenges.models import Phase
from sequester.features.leaderboards import service as leaderboards
from sequester.features.leaderboards.rows import Rows
from sequester.features.leaderboards.schemas import RankMove
from sequester.features.submissions import visibility
from sequester.features.teams.roles import Caller


def moves(db: Session, caller: Caller, phase: Phase) -> list[RankMove]:
    """Return each team's two ranks, in the private board's order."""
    if phase.plan.split is None:
        raise NotFound(f"{phase.path} has no private part, so it has one ranking only.")
    if visibility.permissions(caller, phase).partial:
        raise Forbidden("The private part's ranks wait for the reveal.")
    public, private = (_ranked(leaderboards.ready(db, caller, phase, public=each).rows) for each in (True, False))
    found = []
    for team in private | public:
        before, after = public.get(team), private.get(team)
        found.append(RankMove(team, before, after, before - after if before and after else None))
    return found


def _ranked(rows: Rows) -> dict[str, int]:
    return {team: rank for team, rank in rows.ranks().items() if rank}
