"""Invitations to a team or to organize. The link gives the right, never the address, which another may have claimed."""

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session

from sequester.errors import Conflict, NotFound
from sequester.features.accounts import links, rates
from sequester.features.accounts import service as accounts
from sequester.features.accounts.models import Link, Purpose, User
from sequester.features.challenges.models import Challenge
from sequester.features.teams import organizers
from sequester.features.teams import service as teams
from sequester.features.teams.models import Team, TeamStatus
from sequester.features.teams.schemas import Joined, LinkView
from sequester.infra import audit

PURPOSES = (Purpose.JOIN, Purpose.ORGANIZE)
MAX_PEOPLE = 50


def view(link: Link) -> LinkView:
    return LinkView(
        id=link.id, purpose=link.purpose, email=link.email, expires_at=link.expires_at, url=link.undelivered_url
    )


def _of(challenge: Challenge, team: Team | None) -> ColumnElement[bool]:
    """Match the team's invitations. In this module, `team=None` means the organizers."""
    return Link.team_id == team.id if team else (Link.challenge_id == challenge.id) & (Link.purpose == Purpose.ORGANIZE)


def pending(db: Session, challenge: Challenge, team: Team | None) -> list[LinkView]:
    return [view(link) for link in links.current(db, _of(challenge, team))]


def invite(db: Session, site: str, challenge: Challenge, team: Team | None, email: str, *, by: User) -> LinkView:
    rates.spend("invitation", str(by.id))
    people = team.members if team else organizers.of(db, challenge)
    if team and team.status == TeamStatus.REJECTED:
        raise Conflict(f"The team {team.name!r} was rejected, so it cannot invite anyone.")
    if email in (person.email for person in people):
        raise Conflict(f"{email} is here already.")
    if team is None and (known := accounts.find(db, email)):
        organizers.refuse_team_member(db, challenge, known)
    links.withdraw(db, _of(challenge, team), Link.email == email)
    if len(people) + len(pending(db, challenge, team)) >= MAX_PEOPLE:
        raise Conflict(f"There may be {MAX_PEOPLE} people, counting those invited. Withdraw an invitation first.")
    purpose, what = (Purpose.JOIN, f"join the team {team.name} in") if team else (Purpose.ORGANIZE, "organize")
    subject, text = f"An invitation to {challenge.slug}", f"{by.name} invites you to {what} {challenge.slug}."
    link = links.send(db, site, purpose, email, challenge.id, subject=subject, text=text)
    link.team_id = team.id if team else None
    audit.record(db, "invitation.sent", actor_id=by.id, challenge_id=challenge.id, team=link.team_id, email=email)
    return view(link)


def withdraw(db: Session, challenge: Challenge, team: Team | None, link_id: int, *, by: User) -> None:
    found = links.current(db, _of(challenge, team), Link.id == link_id)
    if not found:
        raise NotFound(f"There is no open invitation {link_id}.")
    links.use_up(db, link := found[0])
    details = {"team": link.team_id, "email": link.email}
    audit.record(db, "invitation.withdrawn", actor_id=by.id, challenge_id=challenge.id, **details)


def accept(db: Session, link: Link, user: User) -> Joined:
    if link.purpose not in PURPOSES:
        raise Conflict("That link is no invitation. Open it in a browser.")
    teams.require_person(user)
    links.use_up(db, link)
    return admit(db, link, user)


def admit(db: Session, link: Link, user: User) -> Joined:
    """Add the user to the link's team, or to the organizers. The link must be used up already."""
    db.expunge(link)
    challenge = db.get_one(Challenge, link.challenge_id)
    if link.team_id is None:
        organizers.add(db, challenge, user, by=user)
        return Joined(challenge=challenge.slug, team=None)
    team = teams.get(db, challenge, link.team_id)
    teams.add_member(db, challenge, team, user, by=user)
    return Joined(challenge=challenge.slug, team=team.name)
