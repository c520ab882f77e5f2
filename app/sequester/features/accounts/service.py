import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, Forbidden, NotFound, Refusal, Unauthenticated
from sequester.features.accounts import passwords
from sequester.features.accounts.models import BrowserSession, Token, User
from sequester.features.accounts.schemas import CreatedToken, TokenView, email_address
from sequester.features.accounts.settings import account_settings
from sequester.infra import audit
from sequester.infra.database import now
from sequester.infra.http import Page, Paging

PREFIX = "sqs_"  # lets secret scanners know a token
MAX_TOKENS = 100


class Cookie(str):
    """The secret of a browser's session, as opposed to an API token."""


def digest(secret: str) -> str:
    # A secret is 256 random bits, so a fast hash is enough.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def find(db: Session, email: str | None) -> User | None:
    return db.scalar(select(User).where(User.email == email)) if email else None


def checked_email(email: str) -> str:
    try:
        return email_address(email)
    except ValueError as error:
        raise Refusal(f"{error}.") from error


def get(db: Session, email: str) -> User:
    """Return the account with this address. Only for the operator: the error shows which addresses have an account."""
    if user := find(db, checked_email(email)):
        return user
    raise NotFound(f"No account has the address {email!r}.")


def create(db: Session, *, name: str, email: str | None = None) -> User:
    user = User(name=name, email=email)
    db.add(user)
    db.flush()
    return user


def make_admin(db: Session, email: str) -> User:
    email = checked_email(email)
    user = find(db, email) or create(db, name=email.partition("@")[0], email=email)
    if not user.verified:
        lock_out(db, user)  # someone else may have opened it under this address
    user.may_create_challenges = user.verified = True
    audit.record(db, "admin.created", actor_id=None, challenge_id=None, user=user.id)
    return user


def has_admin(db: Session) -> bool:
    return bool(db.scalar(select(User.id).where(User.may_create_challenges).limit(1)))


def lock_out(db: Session, user: User) -> None:
    """Remove the account's password, sessions and tokens."""
    user.password_hash = None
    db.execute(delete(BrowserSession).filter_by(user_id=user.id))
    db.execute(delete(Token).filter_by(user_id=user.id))


def rename(db: Session, user: User, name: str) -> None:
    old, user.name = user.name, name
    audit.record(db, "account.renamed", actor_id=user.id, challenge_id=None, user=user.id, before=old, after=name)


def check_password(user: User, current: str) -> None:
    """Check the password before a change to how the account signs in. An account made on the host has none at first."""
    if user.email is None:
        raise Conflict("This account has no e-mail address, so it signs in with its token. Invite yourself by e-mail.")
    if user.password_hash and not passwords.matches(current, user.password_hash):
        raise Forbidden("That is not your current password.")


def change_password(db: Session, user: User, current: str, password: str) -> None:
    check_password(user, current)
    user.password_hash = passwords.hashed(password)
    db.execute(delete(BrowserSession).filter_by(user_id=user.id))
    audit.record(db, "password.changed", actor_id=user.id, challenge_id=None, user=user.id)


def issue_token(db: Session, user: User, *, by: User | None, name: str = "First token") -> str:
    token = PREFIX + secrets.token_urlsafe(32)
    db.add(Token(user_id=user.id, hash=digest(token), name=name))
    audit.record(db, "token.issued", actor_id=by.id if by else None, challenge_id=None, user=user.id, name=name)
    return token


def create_token(db: Session, user: User, name: str) -> CreatedToken:
    if (db.scalar(select(func.count(Token.id)).filter_by(user_id=user.id)) or 0) >= MAX_TOKENS:
        raise Conflict(f"An account may have {MAX_TOKENS} tokens. Revoke one first.")
    token = issue_token(db, user, by=user, name=name)
    made = _token(db, token)
    return CreatedToken(id=made.id, name=name, created_at=made.created_at, token=token)


def tokens(db: Session, user: User, paging: Paging) -> Page[TokenView]:
    found, following = paging.rows(db, select(Token).filter_by(user_id=user.id), Token.id)
    return Page(items=[TokenView.model_validate(token) for token in found], next=following)


def revoke_token(db: Session, user: User, token_id: int) -> None:
    own = {token.id: token for token in db.scalars(select(Token).filter_by(user_id=user.id))}
    if token_id not in own:
        raise NotFound(f"You have no token {token_id}.")
    if len(own) == 1 and user.password_hash is None:
        raise Conflict("That token is the only way into this account. Create another one first.")
    db.delete(own[token_id])
    audit.record(db, "token.revoked", actor_id=user.id, challenge_id=None, user=user.id, name=own[token_id].name)


def _token(db: Session, token: str) -> Token:
    found = db.scalar(select(Token).filter_by(hash=digest(token)))
    if found is None:
        raise Unauthenticated("This server does not know that token. Copy it again, or ask for a new one.")
    return found


def sign_in(db: Session, email: str, password: str) -> tuple[User, Cookie]:
    user = find(db, email)
    if not passwords.matches(password, user.password_hash if user else None) or user is None:
        raise Unauthenticated("That e-mail address and password do not match. Try again, or reset the password.")
    return user, open_session(db, user)


def sign_in_with_token(db: Session, token: str) -> tuple[User, Cookie]:
    found = _token(db, token)
    user = db.get_one(User, found.user_id)
    return user, open_session(db, user, found.id)


def open_session(db: Session, user: User, token_id: int | None = None) -> Cookie:
    secret, ends = Cookie(secrets.token_urlsafe(32)), now() + timedelta(days=account_settings().session_days)
    db.execute(delete(BrowserSession).where(BrowserSession.user_id == user.id, BrowserSession.expires_at < now()))
    db.add(BrowserSession(user_id=user.id, hash=digest(secret), expires_at=ends, token_id=token_id))
    audit.record(db, "session.opened", actor_id=user.id, challenge_id=None, user=user.id)
    return secret


def close_session(db: Session, secret: Cookie) -> None:
    if user := authenticate(db, secret):
        db.execute(delete(BrowserSession).filter_by(hash=digest(secret)))
        audit.record(db, "session.closed", actor_id=user.id, challenge_id=None, user=user.id)


def authenticate(db: Session, token: str | None) -> User | None:
    """Return the user, or None for a visitor or a session that has ended.

    A wrong token is refused, so that no script mistakes the public view for its own.
    """
    if token is None:
        return None
    if isinstance(token, Cookie):
        current = (BrowserSession.hash == digest(token)) & (BrowserSession.expires_at > now())
        return db.scalar(select(User).join(BrowserSession).where(current))
    user = db.scalar(select(User).join(Token).where(Token.hash == digest(token)))
    if user is None:
        raise Unauthenticated("This server does not know that token. Run `sequester login URL` with a valid one.")
    return user


def require(user: User | None) -> User:
    if user is None:
        raise Unauthenticated("This needs a token. Sign in, run `sequester login URL`, or set SEQUESTER_TOKEN.")
    return user
