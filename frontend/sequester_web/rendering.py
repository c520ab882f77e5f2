"""Templates to responses. Every value is escaped."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from sequester_web.prose import prose

templates = Environment(
    loader=PackageLoader("sequester_web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals["prose"] = prose


def render(request: Request, template: str, *, status: int = 200, **values: Any) -> HTMLResponse:
    shared = {"request": request, "user": getattr(request.state, "user", None), "status": status}
    return HTMLResponse(templates.get_template(template).render(shared | values), status)
