"""Who organizes a challenge. They see its secrets, so none of them is in one of its teams."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, NotFound
from sequester.features.accounts import links
from sequester.features.accounts.models import Link, Purpose, User
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge, Organizer
from sequester.features.teams import service as teams
from sequester.features.teams.models import FormerOrganizer
from sequester.infra import audit
from sequester.infra.database import insert_new, lock


def of(db: Session, challenge: Challenge) -> list[User]:
    return list(db.scalars(select(User).join(Organizer).filter_by(challenge_id=challenge.id).order_by(Organizer.id)))


def refuse_team_member(db: Session, challenge: Challenge, user: User) -> None:
    if team := teams.team_of(db, challenge, user):
        raise Conflict(f"{user.name} is in the team {team.name!r}, so cannot organize {challenge.slug}.")


def add(db: Session, challenge: Challenge, user: User, *, by: User) -> None:
    lock(db, challenge)
    refuse_team_member(db, challenge, user)
    challenges.add_organizer(db, challenge, user, by=by)


def remove(db: Session, challenge: Challenge, user_id: int, *, by: User) -> None:
    lock(db, challenge)
    present = {user.id: user for user in of(db, challenge)}
    if user_id not in present:
        raise NotFound(f"{challenge.slug} has no organizer {user_id}.")
    if len(present) == 1:
        raise Conflict(f"{challenge.slug} would have no organizer left. Invite another first.")
    db.execute(delete(Organizer).filter_by(challenge_id=challenge.id, user_id=user_id))
    insert_new(db, FormerOrganizer, [{"challenge_id": challenge.id, "user_id": user_id}])
    # The person who leaves could otherwise return with an invitation that they kept.
    links.withdraw(db, Link.challenge_id == challenge.id, Link.purpose == Purpose.ORGANIZE)
    details = {"user": user_id, "email": present[user_id].email}
    audit.record(db, "organizer.removed", actor_id=by.id, challenge_id=challenge.id, **details)
