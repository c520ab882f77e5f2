"""Every error has one shape: `{"error": {"status", "message"}}` in the API, and a page elsewhere."""

import logging

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from sequester.errors import Outage, Refusal
from sequester.features.uploads import tus
from sequester.infra.http import API
from sequester.spec.load import explain
from sequester_web import site

log = logging.getLogger(__name__)


def install(app: FastAPI) -> None:
    for kind in (Refusal, Outage, RequestValidationError, HTTPException, OperationalError, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    status, message = _describe(error)
    message = message.encode(errors="replace").decode()  # JSON can carry half a character into a message
    if not request.url.path.startswith(API):
        return site.error_page(request, status, message)
    headers = dict(getattr(error, "headers", None) or {})
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if "/uploads" in request.url.path:
        headers |= tus.HEADERS
    return JSONResponse({"error": {"status": status, "message": message}}, status, headers)


def _describe(error: Exception) -> tuple[int, str]:
    match error:
        case Refusal() | Outage():
            return error.status, str(error)
        case RequestValidationError():
            return 422, "\n".join(explain({**each, "loc": each["loc"][1:]}) for each in error.errors()[:20])
        case HTTPException():
            return error.status_code, f"{error.detail}."
        case OperationalError():
            log.warning("The database did not answer: %s", error.orig)
            return 503, "The server cannot reach its database. Try again in a moment."
    return 500, "The server failed. Its operator will find the cause in the log."
