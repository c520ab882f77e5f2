"""The rater's page. It knows no account, and Mechanical Turk may frame it."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from sequester.errors import Refusal
from sequester.features.studies import links, turk
from sequester.infra.http import Db
from sequester_web.rendering import render

router = APIRouter()


@router.get("/rate/{link}")
def rate(
    request: Request,
    link: str,
    db: Db,
    rater: str = "",
    worker: Annotated[str, Query(alias="workerId")] = "",
    assignment: Annotated[str, Query(alias="assignmentId")] = "",
    submit_to: Annotated[str, Query(alias="turkSubmitTo")] = "",
) -> Response:
    preview = assignment == turk.PREVIEW
    try:
        study = links.study_of(db, link)
        submit_url = turk.submit_url(submit_to) if assignment and not preview else None
    except Refusal as refusal:
        response = render(request, "rate/base.html", status=refusal.status, problem=str(refusal))
    else:
        response = render(
            request,
            "rate/sitting.html",
            link=link,
            rater=worker or rater,
            assignment=assignment,
            preview=preview,
            submit_url=submit_url,
            design=study.design,
            too_late=links.why_too_late(study, link),
        )
    response.headers.update({"Content-Security-Policy": turk.content_policy(), "Cache-Control": "no-store"})
    return response
