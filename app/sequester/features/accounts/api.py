from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sequester.errors import Forbidden
from sequester.features.accounts import browser, email_change, links, rates
from sequester.features.accounts import service as accounts
from sequester.features.accounts.browser import PublicUrl
from sequester.features.accounts.models import Link, Purpose, User
from sequester.features.accounts.rates import Network
from sequester.features.accounts.schemas import (
    CreatedToken,
    LinkSecret,
    Named,
    NewEmail,
    NewPassword,
    PasswordSignIn,
    SessionView,
    TokenSignIn,
    TokenView,
    UserView,
)
from sequester.infra.http import Db, Id, Page, Paged

router = APIRouter(tags=["accounts"])


async def _credential(
    request: Request, header: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> str | None:
    if header:
        return header.credentials
    cookie = browser.session(request)
    if cookie and request.method not in ("GET", "HEAD", "OPTIONS"):
        await browser.check_csrf(request)
    return cookie


Credential = Annotated[str | None, Depends(_credential)]  # an API token, or the session's cookie


def _visitor(token: Credential, db: Db) -> User | None:
    return accounts.authenticate(db, token)


Visitor = Annotated[User | None, Depends(_visitor)]


async def _user(user: Visitor) -> User:
    return accounts.require(user)


SignedIn = Annotated[User, Depends(_user)]


async def _admin(user: SignedIn) -> User:
    if not user.may_create_challenges:
        raise Forbidden("Only accounts made by `sequester admin create` may see that.")
    return user


Admin = Annotated[User, Depends(_admin)]


def signed_in(request: Request, response: Response, user: User, secret: accounts.Cookie) -> SessionView:
    browser.keep_session(request, response, secret)
    return SessionView(user=UserView.model_validate(user), csrf=browser.csrf_of(secret))


@router.get("/session")
def get_session(request: Request, response: Response, user: Visitor) -> SessionView:
    return SessionView(user=UserView.model_validate(user) if user else None, csrf=browser.greet(request, response))


@router.post("/session", dependencies=[Depends(browser.check_csrf)])
def sign_in(body: PasswordSignIn, request: Request, response: Response, network: Network, db: Db) -> SessionView:
    rates.spend("sign_in", network)
    rates.spend("password", network, body.email)
    return signed_in(request, response, *accounts.sign_in(db, body.email, body.password))


@router.post("/session/token", dependencies=[Depends(browser.check_csrf)])
def sign_in_with_token(
    body: TokenSignIn, request: Request, response: Response, network: Network, db: Db
) -> SessionView:
    """Sign in with an API token. The session ends when the token is revoked."""
    rates.spend("sign_in", network)
    return signed_in(request, response, *accounts.sign_in_with_token(db, body.token))


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response, credential: Credential, db: Db) -> None:
    if isinstance(credential, accounts.Cookie):
        accounts.close_session(db, credential)
        browser.drop_session(request, response)


@router.get("/me")
def me(user: SignedIn) -> UserView:
    return UserView.model_validate(user)


@router.patch("/me")
def rename(body: Named, user: SignedIn, db: Db) -> UserView:
    accounts.rename(db, user, body.name)
    return UserView.model_validate(user)


@router.post("/me/password")
def change_password(
    body: NewPassword, user: SignedIn, request: Request, response: Response, network: Network, db: Db
) -> SessionView:
    """Change the password, end every session, and open a new one for this browser."""
    rates.spend("password", network, user.email or "")
    accounts.change_password(db, user, body.current, body.password)
    links.withdraw(db, Link.email == user.email, Link.purpose == Purpose.RESET)
    return signed_in(request, response, user, accounts.open_session(db, user))


@router.post("/me/email", status_code=202)
def ask_for_new_email(body: NewEmail, user: SignedIn, site: PublicUrl, network: Network, db: Db) -> None:
    """Email a link to the new address. Nothing changes until it is confirmed."""
    rates.spend("password", network, user.email or "")
    rates.spend("recipient", body.email)
    email_change.ask(db, site, user, body)


@router.post("/me/email/confirm")
def confirm_new_email(body: LinkSecret, user: SignedIn, db: Db) -> UserView:
    email_change.confirm(db, links.find(db, body.secret), user)
    return UserView.model_validate(user)


@router.get("/me/tokens")
def list_tokens(user: SignedIn, db: Db, paging: Paged) -> Page[TokenView]:
    return accounts.tokens(db, user, paging)


@router.post("/me/tokens", status_code=201)
def create_token(body: Named, user: SignedIn, db: Db) -> CreatedToken:
    return accounts.create_token(db, user, body.name)


@router.delete("/me/tokens/{token}", status_code=204)
def revoke_token(token: Id, user: SignedIn, db: Db) -> None:
    accounts.revoke_token(db, user, token)
