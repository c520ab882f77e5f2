"""Who is asking, and what they are in one challenge. A role in one challenge gives nothing in another."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request
from sqlalchemy.orm import Session

from sequester.errors import Forbidden
from sequester.features.accounts import rates
from sequester.features.accounts import service as accounts
from sequester.features.accounts.api import Credential
from sequester.features.accounts.models import User
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge
from sequester.features.teams import service as teams
from sequester.features.teams.models import Team, TeamStatus
from sequester.infra import audit
from sequester.infra.http import Db, Name, in_transaction


@dataclass(frozen=True)
class Caller:
    challenge: Challenge
    account: User | None = None
    organizes: bool = False
    team: Team | None = None  # only once it is approved
    unapproved: Team | None = None

    @property
    def user(self) -> User:
        return accounts.require(self.account)

    @property
    def team_id(self) -> int | None:
        return self.team.id if self.team else None

    @property
    def owner(self) -> str:
        """Return who owns the caller's uploads and blobs: the team, or all organizers together."""
        return f"team:{self.team.id}" if self.team else f"challenge:{self.challenge.id}"

    @property
    def own_team(self) -> Team:
        """Return the caller's team, whether it is approved or not."""
        if team := self.team or self.unapproved:
            return team
        slug = self.challenge.slug
        raise Forbidden(f"{self.user.name} is in no team of {slug}. Register one, or ask to be invited.")

    def record(self, db: Session, action: str, **details: Any) -> None:
        """Write to the challenge's log that this caller did something."""
        audit.record(db, action, actor_id=self.user.id, challenge_id=self.challenge.id, **details)

    def as_participant(self) -> "Caller":
        if not (self.organizes or self.team):
            team = self.own_team
            state = "is waiting for approval by" if team.status == TeamStatus.PENDING else "was rejected by"
            raise Forbidden(f"The team {team.name!r} {state} the organizers of {self.challenge.slug}.")
        return self

    def as_organizer(self) -> "Caller":
        if not self.organizes:
            raise Forbidden(
                f"Only the organizers of {self.challenge.slug} may do that, and {self.user.name} is not one."
            )
        return self


def caller_of(db: Session, challenge: Challenge, user: User | None) -> Caller:
    if user is None:
        return Caller(challenge)
    team = teams.team_of(db, challenge, user)
    if team and team.status != TeamStatus.APPROVED:
        return Caller(challenge, user, unapproved=team)
    return Caller(challenge, user, team is None and challenges.is_organizer(db, challenge, user), team)


def identify(db: Session, challenge: str, token: str | None) -> Caller:
    user = accounts.authenticate(db, token)
    return caller_of(db, challenges.get(db, challenge, even_empty=True), user)


def _anyone(challenge: Name, token: Credential, db: Db) -> Caller:
    return identify(db, challenge, token)


Anyone = Annotated[Caller, Depends(_anyone)]


async def _participant(caller: Anyone) -> Caller:
    return caller.as_participant()


async def _organizer(caller: Anyone) -> Caller:
    return caller.as_organizer()


async def _sender(challenge: Name, token: Credential, request: Request) -> Caller:
    caller = await in_transaction(lambda db: identify(db, challenge, token).as_participant())
    if request.method == "POST" and request.scope["path"].endswith("/uploads"):
        rates.spend("upload", caller.owner)
    return caller


Participant = Annotated[Caller, Depends(_participant)]
Organizing = Annotated[Caller, Depends(_organizer)]
Sender = Annotated[Caller, Depends(_sender)]  # a participant, on a route that is too slow to hold a transaction
