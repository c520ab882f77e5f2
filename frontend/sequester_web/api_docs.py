"""The API's reference, drawn from its own OpenAPI schema."""

from typing import Any

from fastapi import APIRouter, Request, Response

from sequester_web.prose import prose
from sequester_web.rendering import render

router = APIRouter()


@router.get("/docs")
def api_docs(request: Request) -> Response:
    schema = request.app.openapi()
    topics: dict[str, list[dict[str, Any]]] = {}
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            topic = operation.get("tags", ["other"])[0]
            topics.setdefault(topic, []).append(operation | {"method": method.upper(), "path": path})
    return render(request, "api_docs.html", schema=schema, topics=topics, prose=prose)
