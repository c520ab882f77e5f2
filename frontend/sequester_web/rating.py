"""The rater's page. It needs no account."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from sequester.errors import Refusal
from sequester.features.studies import links
from sequester.infra.http import Db
from sequester_web.rendering import render

router = APIRouter()


@router.get("/rate/{link}")
def rate(
    request: Request,
    link: str,
    db: Db,
    rater: str = "",
    participant: Annotated[str, Query(alias="PROLIFIC_PID")] = "",
    session: Annotated[str, Query(alias="SESSION_ID")] = "",
) -> Response:
    try:
        study = links.study_of(db, link)
        links.check_prolific_ids(participant, session)
    except Refusal as refusal:
        response = render(request, "rate/base.html", status=refusal.status, problem=str(refusal))
    else:
        response = render(
            request,
            "rate/sitting.html",
            link=link,
            rater=participant or rater,
            session=session,
            completion_url=links.PROLIFIC_COMPLETION,
            design=study.design,
            too_late=links.why_too_late(study, link),
        )
    response.headers["Cache-Control"] = "no-store"
    return response
