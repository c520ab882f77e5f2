import unicodedata

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, selectinload

from sequester.errors import Conflict, Forbidden, NotFound, Refusal
from sequester.features.accounts import links
from sequester.features.accounts import service as accounts
from sequester.features.accounts.models import Link, User
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge
from sequester.features.teams.models import FormerOrganizer, Member, Team, TeamStatus
from sequester.features.teams.schemas import CreatedTeam, Details, Registration, TeamView
from sequester.infra import audit, mail
from sequester.infra.database import lock, now
from sequester.infra.http import Page, Paging
from sequester.spec.base import suggest


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def create(db: Session, challenge: Challenge, name: str, *, by: User, approved: bool = True) -> Team:
    lock(db, challenge)
    if taken := db.scalar(select(Team).filter_by(challenge_id=challenge.id, folded_name=_folded(name))):
        raise Conflict(f"{challenge.slug} already has a team named {taken.name!r}.")
    team = Team(challenge_id=challenge.id, name=name, folded_name=_folded(name))
    team.status, team.approved_at = (TeamStatus.APPROVED, now()) if approved else (TeamStatus.PENDING, None)
    db.add(team)
    db.flush()
    details = {"team": team.id, "name": team.name, "status": team.status}
    audit.record(db, "team.created", actor_id=by.id, challenge_id=challenge.id, **details)
    return team


def create_with_token(db: Session, challenge: Challenge, name: str, *, by: User) -> CreatedTeam:
    """Create a team, and a token of a new account that is in this team and can never have other rights."""
    team = create(db, challenge, name, by=by)
    account = accounts.create(db, name=name)
    add_member(db, challenge, team, account, by=by)
    return CreatedTeam(id=team.id, name=team.name, token=accounts.issue_token(db, account, by=by))


def require_person(user: User) -> None:
    # An organizer has seen the token of an account that `team create` made.
    if user.email is None:
        raise Forbidden(f"This account belongs to the team {user.name!r} alone. Sign up with your own e-mail address.")


def register(db: Session, challenge: Challenge, form: Registration, *, by: User) -> Team:
    registration = challenges.get(db, challenge.slug).spec.registration
    if registration == "closed":
        raise Forbidden(f"Registration for {challenge.slug} is closed. Ask its organizers, or a team to invite you.")
    require_person(by)
    team = create(db, challenge, form.name, by=by, approved=registration == "open")
    add_member(db, challenge, team, by, by=by)
    describe(db, challenge, team, form, by=by)
    return team


def describe(db: Session, challenge: Challenge, team: Team, details: Details, *, by: User) -> None:
    known = challenges.get(db, challenge.slug).spec.tracks
    if details.tracks == []:
        raise Refusal("Choose at least one track.")
    for track in details.tracks or ():
        if track not in known:
            raise Refusal(f"{challenge.slug} has no track {track!r}. {suggest(track, known)}")
    team.affiliation, team.contact = details.affiliation, details.contact
    team.tracks = details.tracks and [track for track in known if track in details.tracks]
    changes = {"affiliation": team.affiliation, "contact": team.contact, "tracks": team.tracks}
    audit.record(
        db, "team.described", actor_id=by.id, challenge_id=challenge.id, team=team.id, name=team.name, **changes
    )


def approve(db: Session, challenge: Challenge, team: Team, *, by: User) -> None:
    if _decide(db, challenge, team, TeamStatus.APPROVED, "", by):
        team.approved_at = team.approved_at or now()


def reject(db: Session, challenge: Challenge, team: Team, reason: str, *, by: User) -> None:
    """Reject the team. An approved team loses its access too, but its submissions stay."""
    _decide(db, challenge, team, TeamStatus.REJECTED, reason, by)


def _decide(db: Session, challenge: Challenge, team: Team, status: TeamStatus, reason: str, by: User) -> bool:
    lock(db, challenge)
    team = get(db, challenge, team.id)  # its last member may just have left
    if (team.status, team.reason) == (status, reason):
        return False
    team.status, team.reason = status, reason
    details = {"team": team.id, "name": team.name, "reason": reason}
    audit.record(db, f"team.{status}", actor_id=by.id, challenge_id=challenge.id, **details)
    news = f"The organizers of {challenge.slug} have {status} your team {team.name}.\n\n{reason}".strip()
    for member in team.members:
        if member.email:
            mail.post(db, member.email, f"{challenge.slug}: your team was {status}", news)
    return True


def add_member(db: Session, challenge: Challenge, team: Team, user: User, *, by: User) -> None:
    lock(db, challenge)
    if other := team_of(db, challenge, user):
        raise Conflict(f"{user.name} is already in the team {other.name!r}. A person may be in one team only.")
    if challenges.is_organizer(db, challenge, user):
        raise Conflict(f"{user.name} organizes {challenge.slug} and sees its secrets, so cannot be in a team.")
    if db.scalar(select(FormerOrganizer.id).filter_by(challenge_id=challenge.id, user_id=user.id)):
        raise Conflict(f"{user.name} has organized {challenge.slug} and seen its secrets, so cannot be in a team.")
    db.add(Member(challenge_id=challenge.id, team_id=team.id, user_id=user.id))
    details = {"team": team.id, "name": team.name, "user": user.id}
    audit.record(db, "member.added", actor_id=by.id, challenge_id=challenge.id, **details)


def remove_member(db: Session, challenge: Challenge, team: Team, user_id: int, *, by: User) -> None:
    """Remove the member. A team that was never approved is deleted with its last member."""
    lock(db, challenge)
    members = [member.id for member in team.members]
    if user_id not in members:
        raise NotFound(f"The team {team.name!r} has no member {user_id}.")
    if members == [user_id] and team.status == TeamStatus.APPROVED:
        raise Conflict(
            f"{team.name!r} would have nobody left. Invite someone first, or ask the organizers to reject it."
        )
    db.execute(delete(Member).filter_by(team_id=team.id, user_id=user_id))
    links.withdraw(db, Link.team_id == team.id)  # or the member could return with an invitation that they kept
    details = {"team": team.id, "name": team.name, "user": user_id}
    audit.record(db, "member.removed", actor_id=by.id, challenge_id=challenge.id, **details)
    if members == [user_id] and team.approved_at is None:
        db.delete(team)


def team_of(db: Session, challenge: Challenge, user: User) -> Team | None:
    """Return the user's team, whether it is approved or not."""
    return db.scalar(select(Team).join(Member).where(Member.challenge_id == challenge.id, Member.user_id == user.id))


def teams_of(db: Session, user: User) -> list[tuple[Challenge, Team]]:
    own = select(Challenge, Team).join(Team).join(Member, Member.team_id == Team.id).where(Member.user_id == user.id)
    return [(challenge, team) for challenge, team in db.execute(own.order_by(Member.id.desc()))]


def get(db: Session, challenge: Challenge, team_id: int) -> Team:
    team = db.scalar(select(Team).filter_by(challenge_id=challenge.id, id=team_id))
    if team is None:
        raise NotFound(f"{challenge.slug} has no team {team_id}.")
    return team


def named(db: Session, challenge: Challenge, name: str) -> Team:
    team = db.scalar(select(Team).filter_by(challenge_id=challenge.id, folded_name=_folded(name)))
    if team is None:
        raise NotFound(f"{challenge.slug} has no team named {name!r}.")
    return team


def page(db: Session, challenge: Challenge, paging: Paging, status: TeamStatus | None = None) -> Page[TeamView]:
    """Return a page of teams with their members, in two queries."""
    query = select(Team).filter_by(challenge_id=challenge.id).options(selectinload(Team.members))
    found, following = paging.rows(db, query.filter_by(status=status) if status else query, Team.id)
    return Page(items=[TeamView.model_validate(team) for team in found], next=following)
