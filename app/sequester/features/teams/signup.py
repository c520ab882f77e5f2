"""Getting an account or getting it back, and which of those links an organizer may be given to pass on."""

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, Forbidden, NotFound, Refusal
from sequester.features.accounts import links
from sequester.features.accounts import service as accounts
from sequester.features.accounts.models import Link, Purpose, User
from sequester.features.accounts.schemas import LinkRequest
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge, Organizer
from sequester.features.teams import invitations
from sequester.features.teams.models import Member
from sequester.features.teams.schemas import LinkView, Redemption
from sequester.infra import mail
from sequester.infra.database import now
from sequester.infra.http import Page, Paging
from sequester.infra.mail import Email


def ask(db: Session, site: str, form: LinkRequest) -> None:
    if form.challenge is None and not mail.is_set_up():
        raise Refusal("This server sends no mail. Name your challenge, and its organizers will pass the link on.")
    links.send_own(db, site, form.email, challenges.get(db, form.challenge).id if form.challenge else None)


def _managed_by(challenge_id: int | None) -> ColumnElement[bool]:
    """Match the accounts that have no right beyond those of the challenge's organizers."""
    memberships = exists().where(Member.user_id == User.id)
    return (
        ~User.may_create_challenges
        & ~exists().where(Organizer.user_id == User.id)
        & ~memberships.where(Member.challenge_id != challenge_id)
        & (memberships.where(Member.challenge_id == challenge_id) | (User.came_through == challenge_id))
    )


def to_pass_on(db: Session, challenge: Challenge, paging: Paging) -> Page[LinkView]:
    """Return the sign-up and reset links that no email delivered."""
    account = exists().where(User.email == Link.email)
    query = select(Link).join(Email).where(Email.undelivered, Link.challenge_id == challenge.id)
    query = query.where(
        Link.expires_at > now(),
        (Link.purpose == Purpose.SIGN_UP)
        | ((Link.purpose == Purpose.RESET) & account.where(_managed_by(challenge.id))),
    )
    found, following = paging.rows(db, query, Link.id)
    return Page(items=[invitations.view(link) for link in found], next=following)


def opens_account(db: Session, link: Link) -> bool:
    """Return whether the link can create an account.

    An invitation that a team passes on cannot, or any member could claim any address.
    """
    if link.purpose == Purpose.EMAIL or (link.purpose == Purpose.JOIN and link.undelivered_url):
        return False
    return accounts.find(db, link.email) is None


def redeem(db: Session, form: Redemption) -> User:
    link = links.find(db, form.secret)
    if link.purpose == Purpose.RESET:
        return _reset(db, link, form.password)
    if not opens_account(db, link):
        raise Conflict("This link cannot create an account. Sign in, or reset your password.")
    email = link.email or form.email
    if email is None or form.name is None:
        raise Refusal("Give your name." if email else "Give your name and e-mail address.")
    user = links.open_account(db, link, email=email, name=form.name, password=form.password)
    if link.purpose in invitations.PURPOSES:
        invitations.admit(db, link, user)
    return user


def _reset(db: Session, link: Link, password: str) -> User:
    user = accounts.find(db, link.email)
    if user is None:
        raise NotFound(links.GONE)
    # The account may have gained rights since an organizer saw the link.
    managed = select(User.id).where(User.id == user.id, _managed_by(link.challenge_id))
    if link.undelivered_url and not db.scalar(managed):
        raise Forbidden("This account has rights beyond one team. Ask the server's operator for a reset link.")
    links.reset_password(db, link, user, password)
    return user
