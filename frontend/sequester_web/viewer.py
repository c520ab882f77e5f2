"""The page that shows a submission's outputs frame by frame."""

from fastapi import APIRouter, Request, Response

from sequester.features.submissions.viewer import service as viewer
from sequester.features.submissions.viewer.api import Judge, PageNumber, TheRun
from sequester.features.submissions.viewer.schemas import Order
from sequester.infra.http import Db
from sequester_web.rendering import render

router = APIRouter()


@router.get("/submissions/{submission}/viewer")
def viewer_page(
    request: Request, shown: TheRun, db: Db, judge: Judge = None, order: Order = "helped", page: PageNumber = 1
) -> Response:
    frames = viewer.frames(db, shown, judge, order, page)
    return render(request, "viewer.html", shown=shown, frames=frames, order=order, page=page)
