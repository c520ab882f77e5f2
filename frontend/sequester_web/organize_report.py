"""The page on which organizers order and download reports."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from sequester.challenges import service as challenges
from sequester.infra.http import Db
from sequester.reports import service as reports
from sequester.teams.roles import Organizing
from sequester_web.rendering import render

router = APIRouter()


@router.get("/organize/{challenge}/report")
def report_page(request: Request, viewer: Organizing, db: Db) -> HTMLResponse:
    made = [reports.view(db, report) for report in reports.latest(db, viewer.challenge)]
    phases = challenges.phases(db, viewer.challenge)
    return render(request, "organize/report.html", viewer=viewer, phases=phases, reports=made)
