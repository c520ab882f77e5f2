import unicodedata

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.accounts import service as accounts
from sequester.accounts.models import User
from sequester.audit import service as audit
from sequester.challenges import service as challenges
from sequester.challenges.models import Challenge
from sequester.errors import Conflict, NotFound
from sequester.infra.database import lock
from sequester.infra.http import Page, Paging
from sequester.teams.models import Member, Team
from sequester.teams.schemas import CreatedTeam, TeamView


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def create(db: Session, challenge: Challenge, name: str, *, by: User) -> Team:
    lock(db, challenge)
    if taken := db.scalar(select(Team).filter_by(challenge_id=challenge.id, folded_name=_folded(name))):
        raise Conflict(f"{challenge.slug} already has a team named {taken.name!r}.")
    team = Team(challenge_id=challenge.id, name=name, folded_name=_folded(name))
    db.add(team)
    db.flush()
    audit.record(db, "team.created", actor_id=by.id, challenge_id=challenge.id, team=team.id, name=name)
    return team


def create_with_token(db: Session, challenge: Challenge, name: str, *, by: User) -> CreatedTeam:
    """The token belongs to a new account that is in this team and has no other rights."""
    team = create(db, challenge, name, by=by)
    account = accounts.create(db, name=name)
    add_member(db, challenge, team, account, by=by)
    return CreatedTeam(id=team.id, name=team.name, token=accounts.issue_token(db, account, by=by))


def add_member(db: Session, challenge: Challenge, team: Team, user: User, *, by: User) -> None:
    lock(db, challenge)
    if other := team_of(db, challenge, user):
        raise Conflict(f"{user.name} is already in the team {other.name!r}. A person may be in one team only.")
    if challenges.is_organizer(db, challenge, user):
        raise Conflict(f"{user.name} organizes {challenge.slug} and sees its secrets, so cannot be in a team.")
    db.add(Member(challenge_id=challenge.id, team_id=team.id, user_id=user.id))
    audit.record(db, "member.added", actor_id=by.id, challenge_id=challenge.id, team=team.id, user=user.id)


def team_of(db: Session, challenge: Challenge, user: User) -> Team | None:
    return db.scalar(select(Team).join(Member).where(Member.challenge_id == challenge.id, Member.user_id == user.id))


def named(db: Session, challenge: Challenge, name: str) -> Team:
    team = db.scalar(select(Team).filter_by(challenge_id=challenge.id, folded_name=_folded(name)))
    if team is None:
        raise NotFound(f"{challenge.slug} has no team named {name!r}.")
    return team


def page(db: Session, challenge: Challenge, paging: Paging) -> Page[TeamView]:
    found, following = paging.rows(db, select(Team).filter_by(challenge_id=challenge.id), Team.id)
    return Page(items=[TeamView.model_validate(team) for team in found], next=following)
