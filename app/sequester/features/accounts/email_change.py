"""Giving an account another e-mail address."""

from sqlalchemy.orm import Session

from sequester.errors import Conflict, Forbidden
from sequester.features.accounts import links
from sequester.features.accounts import service as accounts
from sequester.features.accounts.models import Link, Purpose, User
from sequester.features.accounts.schemas import NewEmail
from sequester.infra import audit, mail


def ask(db: Session, site: str, user: User, form: NewEmail) -> None:
    """Email a link to the new address. Only the person who opens it learns whether the address has an account."""
    accounts.check_password(user, form.password)
    if not mail.is_set_up():
        raise Conflict("This server sends no mail, so it cannot confirm an address. Ask its operator to change yours.")
    if form.email == user.email:
        raise Conflict(f"Your address is {form.email} already.")
    links.withdraw(db, Link.user_id == user.id)
    text = f"Open the link, signed in at {site}, to make this the address of your account."
    link = links.send(db, site, Purpose.EMAIL, form.email, None, subject="Confirm your new address", text=text)
    link.user_id = user.id


def confirm(db: Session, link: Link, user: User) -> None:
    """Change the address if the link is this user's. With the link alone, a typo would give the account away."""
    if link.user_id != user.id or link.email is None:
        raise Forbidden("This link does not change this account's address. Sign in to the one that asked for it.")
    links.use_up(db, link)
    change(db, user, link.email, by=user)
    user.verified = True


def change(db: Session, user: User, email: str, *, by: User | None) -> None:
    if accounts.find(db, email):
        raise Conflict(f"{email} has an account already. Choose another address.")
    before, user.email = user.email, email
    links.withdraw(db, (Link.user_id == user.id) | (Link.email.in_([before, email]) & Link.purpose.in_(links.OWN)))
    audit.record(db, "email.changed", actor_id=by.id if by else None, challenge_id=None, user=user.id, before=before)
    if before:
        news = f"Your account now signs in as {email}. If you did not ask for that, tell the server's operator."
        mail.post(db, before, "Your account has a new address", news)
