"""One-time links. A password is chosen only by whoever holds one, so nobody can claim another's address in advance."""

import secrets
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from sequester.errors import Conflict, NotFound
from sequester.features.accounts import passwords
from sequester.features.accounts import service as accounts
from sequester.features.accounts.models import Link, Purpose, User
from sequester.infra import audit, mail
from sequester.infra.database import now
from sequester.infra.mail import Email

DAYS = {Purpose.FIRST: 7, Purpose.SIGN_UP: 3, Purpose.RESET: 1, Purpose.EMAIL: 1, Purpose.JOIN: 14, Purpose.ORGANIZE: 7}
OWN = (Purpose.SIGN_UP, Purpose.RESET)  # those that people ask for themselves
GONE = "This link has been used, was withdrawn or has expired. Ask for a new one."


def make(
    db: Session, site: str, purpose: Purpose, email: str | None, challenge_id: int | None = None
) -> tuple[Link, str]:
    withdraw(db, Link.expires_at < now())
    secret, ends = secrets.token_urlsafe(32), now() + timedelta(days=DAYS[purpose])
    link = Link(purpose=purpose, hash=accounts.digest(secret), expires_at=ends, email=email, challenge_id=challenge_id)
    db.add(link)
    return link, f"{site}/link/{secret}"


def send(
    db: Session, site: str, purpose: Purpose, email: str, challenge_id: int | None, *, subject: str, text: str
) -> Link:
    link, url = make(db, site, purpose, email, challenge_id)
    lasts = "a day" if DAYS[purpose] == 1 else f"{DAYS[purpose]} days"
    note = f"The link works once, for {lasts}. If you did not expect this mail, ignore it."
    link.message = mail.post(db, email, subject, f"{text}\n{note}", url)
    db.flush()
    return link


def send_own(db: Session, site: str, email: str, challenge_id: int | None) -> None:
    """Send a sign-up or a reset link. Both do the same work, so nobody learns whether the address has an account."""
    if accounts.find(db, email):
        purpose, subject = Purpose.RESET, "Choose a new password"
        text = f"You have an account at {site}. Open the link to choose a new password for it."
    else:
        purpose, subject = Purpose.SIGN_UP, "Confirm your address"
        text = f"Open the link to confirm this address and create your account at {site}."
    send(db, site, purpose, email, challenge_id, subject=subject, text=text)


def for_first_account(db: Session, site: str) -> str | None:
    withdraw(db, Link.purpose == Purpose.FIRST)
    return None if accounts.has_admin(db) else make(db, site, Purpose.FIRST, None)[1]


def for_host(db: Session, site: str, email: str) -> str:
    """Return a reset link for the operator to pass on."""
    user = accounts.get(db, email)
    audit.record(db, "reset.issued", actor_id=None, challenge_id=None, user=user.id)
    return make(db, site, Purpose.RESET, user.email)[1]


def current(db: Session, *conditions: ColumnElement[bool]) -> list[Link]:
    return list(db.scalars(select(Link).where(Link.expires_at > now(), *conditions).order_by(Link.id.desc())))


def find(db: Session, secret: str) -> Link:
    found = current(db, Link.hash == accounts.digest(secret))
    if not found or (found[0].purpose == Purpose.FIRST and accounts.has_admin(db)):
        raise NotFound(GONE)
    return found[0]


def withdraw(db: Session, *conditions: ColumnElement[bool]) -> int:
    email_ids = db.scalars(
        delete(Link).where(*conditions).returning(Link.letter_id), execution_options={"synchronize_session": False}
    ).all()
    if unsent := [email_id for email_id in email_ids if email_id]:
        db.execute(delete(Email).where(Email.id.in_(unsent)), execution_options={"synchronize_session": False})
    return len(email_ids)


def use_up(db: Session, link: Link) -> None:
    if not withdraw(db, Link.id == link.id):
        raise NotFound(GONE)


def open_account(db: Session, link: Link, *, email: str, name: str, password: str) -> User:
    password_hash = passwords.hashed(password)
    use_up(db, link)
    try:
        user = accounts.create(db, name=name, email=email)
    except IntegrityError as error:
        raise Conflict(f"{email} has an account already. Sign in, or reset its password.") from error
    user.came_through, user.may_create_challenges = link.challenge_id, link.purpose == Purpose.FIRST
    _set_password(db, user, link, password_hash, "account.created")
    return user


def reset_password(db: Session, link: Link, user: User, password: str) -> None:
    """Set a new password, and revoke the tokens: whoever had the account before could have made some."""
    password_hash = passwords.hashed(password)
    use_up(db, link)
    accounts.lock_out(db, user)
    _set_password(db, user, link, password_hash, "password.reset")


def _set_password(db: Session, user: User, link: Link, password_hash: str, action: str) -> None:
    user.password_hash, user.verified = password_hash, not link.undelivered_url
    withdraw(db, Link.email == user.email, Link.purpose.in_(OWN))
    challenge_id = link.challenge_id if link.undelivered_url else None
    audit.record(db, action, actor_id=user.id, challenge_id=challenge_id, user=user.id)
