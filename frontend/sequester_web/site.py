"""Puts the pages and their files into the application."""

from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from sequester.accounts import service as accounts
from sequester.accounts.api import Credential
from sequester.infra.http import Db
from sequester_web import public
from sequester_web.rendering import render


def _note_user(request: Request, token: Credential, db: Db) -> None:
    request.state.user = accounts.authenticate(db, token)


def install(app: FastAPI) -> None:
    for pages in (public,):
        app.include_router(pages.router, include_in_schema=False, dependencies=[Depends(_note_user)])
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))


def error_page(request: Request, status: int, message: str) -> Response:
    return render(request, "error.html", status=status, message=message)
