import hashlib
import re
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.accounts.models import Token, User
from sequester.audit import service as audit
from sequester.errors import Refusal, Unauthenticated

PREFIX = "sqs_"  # lets secret scanners know a token


def _hash(token: str) -> str:
    # A token is 256 random bits, so a fast hash is enough.
    return hashlib.sha256(token.encode()).hexdigest()


def by_email(db: Session, email: str) -> User:
    """The account with that address, made if there is none."""
    email = email.strip().lower()
    if len(email) > 254 or not email.isprintable() or not re.fullmatch(r"[^@\s]+@[^@\s]+", email):
        raise Refusal(f"{email!r} is not an e-mail address.")
    return db.scalar(select(User).where(User.email == email)) or create(db, name=email.partition("@")[0], email=email)


def create(db: Session, *, name: str, email: str | None = None) -> User:
    user = User(name=name, email=email)
    db.add(user)
    db.flush()
    return user


def make_admin(db: Session, email: str) -> User:
    user = by_email(db, email)
    user.may_create_challenges = True
    audit.record(db, "admin.created", actor_id=None, challenge_id=None, user=user.id)
    return user


def issue_token(db: Session, user: User, *, by: User | None) -> str:
    token = PREFIX + secrets.token_urlsafe(32)
    db.add(Token(user_id=user.id, hash=_hash(token)))
    audit.record(db, "token.issued", actor_id=by.id if by else None, challenge_id=None, user=user.id)
    return token


def authenticate(db: Session, token: str | None) -> User | None:
    """None for a visitor. A wrong token is refused, so that nobody mistakes the public view for their own."""
    if token is None:
        return None
    user = db.scalar(select(User).join(Token).where(Token.hash == _hash(token)))
    if user is None:
        raise Unauthenticated("This server does not know that token. Run `sequester login URL` with a valid one.")
    return user


def require(user: User | None) -> User:
    if user is None:
        raise Unauthenticated("This needs a token. Run `sequester login URL`, or set SEQUESTER_TOKEN.")
    return user
