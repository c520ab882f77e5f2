"""Signing in and up, one-time links, and a person's own account."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from sequester.features.accounts import browser, links
from sequester.features.accounts import service as accounts
from sequester.features.accounts.api import SignedIn, Visitor
from sequester.features.accounts.browser import PublicUrl
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge
from sequester.features.teams import service as teams
from sequester.features.teams import signup
from sequester.infra import mail
from sequester.infra.http import Db, Name, Paging
from sequester_web.rendering import render

router = APIRouter()

# Browsers read a backslash as a slash and skip tabs, so either could turn a path into another host.
LOCAL_PATH = re.compile(r"/(?!/)[\w\-.~%/?=&+:,@]*", re.ASCII)


def _destination(request: Request) -> str:
    wanted = request.query_params.get("next", "")
    return wanted if LOCAL_PATH.fullmatch(wanted) else "/account"


def _render_for_visitor(request: Request, template: str, **values: Any) -> Response:
    cookies = Response()
    request.state.csrf = browser.greet(request, cookies)
    page = render(request, template, **values)
    page.raw_headers += [header for header in cookies.raw_headers if header[0] == b"set-cookie"]
    page.headers["Cache-Control"] = "no-store"
    return page


@router.get("/sign-in")
def sign_in_page(request: Request, user: Visitor) -> Response:
    destination = _destination(request)
    if user:
        return RedirectResponse(destination, 303)
    wanted = re.match(r"/(?:c|team|organize)/([\w.-]+)", destination)
    return _render_for_visitor(request, "account/sign_in.html", destination=destination, slug=wanted and wanted[1])


@router.get("/sign-up")
def sign_up_page(request: Request, db: Db, challenge: str = "") -> Response:
    return _ask_for_link(request, db, challenge, resetting=False)


@router.get("/password-reset")
def reset_page(request: Request, db: Db, challenge: str = "") -> Response:
    return _ask_for_link(request, db, challenge, resetting=True)


def _ask_for_link(request: Request, db: Db, slug: str, *, resetting: bool) -> Response:
    choices = {each.slug: each.title for each in challenges.page(db, Paging(limit=500)).items}
    chosen = slug if slug in choices else None
    return render(
        request, "account/ask.html", resetting=resetting, mailed=mail.is_set_up(), choices=choices, chosen=chosen
    )


@router.get("/link/{secret}")
def link_page(request: Request, secret: Name, db: Db) -> Response:
    """Show the link's form, and change nothing: email scanners open links too."""
    link = links.find(db, secret)
    challenge = db.get(Challenge, link.challenge_id) if link.challenge_id else None
    return _render_for_visitor(
        request,
        "account/link.html",
        link=link,
        secret=secret,
        challenge=challenge,
        team=teams.get(db, challenge, link.team_id) if challenge and link.team_id else None,
        opens_account=signup.opens_account(db, link),
    )


@router.get("/account")
def account_page(request: Request, user: SignedIn, site: PublicUrl, db: Db) -> Response:
    tokens = accounts.tokens(db, user, Paging(limit=accounts.MAX_TOKENS)).items
    own = teams.teams_of(db, user)
    return render(request, "account/account.html", teams=own, tokens=tokens, site=site, mailed=mail.is_set_up())
