"""Puts the pages and their files into the application."""

from pathlib import Path
from urllib.parse import quote, urlencode, urlunsplit

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles

from sequester.features.accounts import browser
from sequester.features.accounts.api import Visitor
from sequester.features.challenges import service as challenges
from sequester.infra.http import Db, Paging
from sequester_web import account_pages, board, organizer_pages, public, rating, team_pages, viewer
from sequester_web.rendering import render


def _note_user(request: Request, user: Visitor, db: Db) -> None:
    request.state.user, request.state.csrf = user, browser.csrf(request)
    if user:
        request.state.organizes = user.may_create_challenges or challenges.organized_by(db, user, Paging(limit=1)).items


def install(app: FastAPI) -> None:
    for pages in (organizer_pages, public, account_pages, team_pages, board, viewer):
        app.include_router(pages.router, include_in_schema=False, dependencies=[Depends(_note_user)])
    app.include_router(rating.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))


def error_page(request: Request, status: int, message: str) -> Response:
    if status == 401 and request.method == "GET" and "authorization" not in request.headers:
        here = urlunsplit(("", "", quote(request.scope["path"]), request.url.query, ""))
        return RedirectResponse(f"/sign-in?{urlencode({'next': here})}", 303)
    return render(request, "error.html", status=status, message=message)
