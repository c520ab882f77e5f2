"""A browser's cookies, the token against forged requests, and the server's own address."""

import hmac
import secrets
from typing import Annotated

from fastapi import Depends, Request, Response

from sequester.errors import Forbidden
from sequester.features.accounts.service import Cookie, digest
from sequester.features.accounts.settings import account_settings

SESSION, VISITOR = "sequester-session", "sequester-visitor"


def socket_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def public_url(request: Request) -> str:
    """Return the address that the operator set, or else the request's socket. The Host header could be forged."""
    return account_settings().site or socket_url(*request.scope["server"])


PublicUrl = Annotated[str, Depends(public_url)]


def is_secure(request: Request) -> bool:
    return request.scope["scheme"] == "https" or public_url(request).startswith("https:")


def _name(request: Request, cookie: str) -> str:
    return f"__Host-{cookie}" if is_secure(request) else cookie  # which no other host of the domain can set


def _set(request: Request, response: Response, cookie: str, value: str, seconds: int | None) -> None:
    response.set_cookie(_name(request, cookie), value, seconds, secure=is_secure(request), httponly=True)


def session(request: Request) -> Cookie | None:
    secret = request.cookies.get(_name(request, SESSION))
    return Cookie(secret) if secret else None


def keep_session(request: Request, response: Response, secret: Cookie) -> None:
    _set(request, response, SESSION, secret, round(account_settings().session_days * 86400))


def drop_session(request: Request, response: Response) -> None:
    _set(request, response, SESSION, "", 0)


def csrf_of(secret: str) -> str:
    return digest(f"csrf:{secret}")


def csrf(request: Request) -> str:
    """Return the CSRF token, made from a cookie that other sites cannot read. It is empty without that cookie."""
    secret = session(request) or request.cookies.get(_name(request, VISITOR))
    return csrf_of(secret) if secret else ""


def greet(request: Request, response: Response) -> str:
    """Return the CSRF token for a visitor who is about to sign in. Those who only read get no cookie."""
    if known := csrf(request):
        return known
    _set(request, response, VISITOR, secret := secrets.token_urlsafe(32), None)
    return csrf_of(secret)


async def check_csrf(request: Request) -> None:
    expected, sent = csrf(request), request.headers.get("X-CSRF-Token", "")
    if not (expected and hmac.compare_digest(expected.encode(), sent.encode())):
        raise Forbidden("The request's X-CSRF-Token is missing or out of date. Reload the page, with cookies allowed.")
