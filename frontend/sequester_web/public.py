"""The pages that anyone may read."""

from fastapi import APIRouter, Request, Response

from sequester.challenges import service as challenges
from sequester.infra.http import Db, Name, Paged
from sequester.leaderboards import service as leaderboards
from sequester.teams.roles import Viewer
from sequester_web.board_tables import board_tables
from sequester_web.rendering import render

router = APIRouter()


@router.get("/")
def home(request: Request, db: Db, paging: Paged) -> Response:
    return render(request, "home.html", page=challenges.page(db, paging))


@router.get("/c/{challenge}")
def challenge_page(request: Request, challenge: Name, db: Db) -> Response:
    return render(request, "challenge.html", challenge=challenges.view(db, challenges.get(db, challenge)))


@router.get("/c/{challenge}/{track}/{phase}")
def board_page(request: Request, challenge: Name, track: Name, phase: Name, db: Db) -> Response:
    found = challenges.phase(db, challenges.get(db, challenge), track, phase)
    board = leaderboards.board(db, Viewer(found.challenge), found)
    tables = board_tables(board.rows, found.plan.track)
    return render(request, "board.html", challenge=found.challenge.spec, phase=found, board=board, tables=tables)
