"""The organizer's pages for rating studies."""

from fastapi import APIRouter, Request, Response

from sequester.challenges import service as challenges
from sequester.infra.http import Db, Paged
from sequester.studies import monitoring, planning
from sequester.studies.api import TheStudy
from sequester.studies.schemas import Design
from sequester.teams.roles import Organizing
from sequester_web.rendering import render

router = APIRouter(prefix="/organize/{challenge}/studies")


@router.get("")
def studies(request: Request, viewer: Organizing, paging: Paged, db: Db) -> Response:
    phases = list(filter(planning.is_rated, challenges.phases(db, viewer.challenge)))
    found = monitoring.page(db, viewer.challenge, paging)
    return render(request, "organize/studies.html", viewer=viewer, phases=phases, studies=found, design=Design())


@router.get("/{study}")
def study(request: Request, viewer: Organizing, study: TheStudy, paging: Paged, db: Db) -> Response:
    view, sittings = monitoring.view(db, study), monitoring.sitting_page(db, study, paging)
    return render(request, "organize/study.html", viewer=viewer, study=view, sittings=sittings)
