"""A phase's leaderboard."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from sequester.features.challenges import service as challenges
from sequester.features.leaderboards import service as leaderboards
from sequester.features.leaderboards import tables
from sequester.features.leaderboards.details import details
from sequester.features.leaderboards.history import history
from sequester.features.leaderboards.moves import moves
from sequester.features.leaderboards.schemas import History
from sequester.features.submissions import visibility
from sequester.features.submissions.api import ThePhase
from sequester.features.teams.roles import Anyone
from sequester.infra.http import API, Db
from sequester.plugins.metrics import metric_named
from sequester_web import board_layout
from sequester_web.board_layout import Choice
from sequester_web.rendering import render

router = APIRouter()


@router.get("/c/{challenge}/{track}/{phase}")
def board_page(
    request: Request, caller: Anyone, phase: ThePhase, db: Db, choice: Annotated[Choice, Query()]
) -> Response:
    def link(**changes: Any) -> str:
        return "?" + urlencode(choice.model_copy(update={"page": 1} | changes).model_dump(exclude_defaults=True))

    allowed = visibility.permissions(caller, phase)
    ready = leaderboards.ready(db, caller, phase, choice.outside_data)
    shown: dict[str, Any]
    if choice.view == "classes":
        found = details(db, caller, phase, find=choice.find, page=choice.page, size=board_layout.GRID_ROWS)
        shown = {"grid": board_layout.grid(found, choice)}
    elif choice.view == "history":
        shown = {"charts": _charts(history(db, caller, phase))}
    elif choice.view == "moves":
        shown = {"moves": moves(db, caller, phase)}
    else:
        shown = {"sheet": board_layout.sheet(ready, choice)}
    return render(
        request,
        f"board/{'standings' if 'sheet' in shown else choice.view}.html",
        who=caller,
        phase=phase,
        track=allowed.plan.track,
        phases=[other for other in challenges.phases(db, phase.challenge) if other.track == phase.track],
        board=ready.board,
        is_split=any(heading.external_data for heading in ready.rows.headings if heading.team),
        winners=leaderboards.winners(db, caller, phase, choice.outside_data),
        details=allowed.details,
        api=f"{API}/challenges/{phase.challenge.slug}/tracks/{phase.track}/phases/{phase.name}",
        choice=choice,
        link=link,
        tables=tables,
        lower_is_better=lambda metric: metric_named(metric).lower_is_better,
        **shown,
    )


def _charts(found: list[History]) -> dict[str, list[History]]:
    """Group the history into a chart for each judge and metric, with a line for each collection."""
    charts: dict[str, list[History]] = {}
    for cell in found:
        charts.setdefault(tables.Column(cell.judge, "", cell.metric).label(), []).append(cell)
    return charts
