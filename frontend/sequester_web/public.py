"""The list of challenges, and a challenge's home."""

from typing import Any

from fastapi import APIRouter, Request, Response

from sequester.features.challenges import announcements, commitments
from sequester.features.challenges import service as challenges
from sequester.features.teams.roles import Anyone
from sequester.infra.http import Db, Name, Paged
from sequester_web.rendering import render

router = APIRouter()


@router.get("/")
def home(request: Request, db: Db, paging: Paged) -> Response:
    return render(request, "home.html", page=challenges.page(db, paging))


@router.get("/c/{challenge}")
def challenge_page(request: Request, challenge: Name, caller: Anyone, db: Db, paging: Paged) -> Response:
    found = challenges.get(db, challenge)
    return render(
        request,
        "challenge.html",
        who=caller,
        challenge=challenges.view(db, found),
        spec=found.spec,
        commitments={(p.track, p.name): commitments.published(db, p) for p in challenges.phases(db, found)},
        announcements=announcements.page(db, found, paging),
    )


@router.get("/docs")
def api_docs(request: Request) -> Response:
    schema = request.app.openapi()
    topics: dict[str, list[dict[str, Any]]] = {}
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            topic = operation.get("tags", ["other"])[0]
            topics.setdefault(topic, []).append(operation | {"method": method.upper(), "path": path})
    return render(request, "api_docs.html", schema=schema, topics=topics)
