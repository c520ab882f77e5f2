from fastapi import APIRouter

from sequester.features.accounts.api import SignedIn
from sequester.features.challenges import announcements
from sequester.features.challenges import service as challenges
from sequester.features.challenges.schemas import (
    AnnouncementView,
    ChallengeSummary,
    ChallengeView,
    NewAnnouncement,
    NewChallenge,
)
from sequester.features.teams.roles import Organizing
from sequester.infra.http import Db, Id, Name, Page, Paged

router = APIRouter(tags=["challenges"])
CHALLENGE = "/challenges/{challenge}"
PHASE = CHALLENGE + "/tracks/{track}/phases/{phase}"


@router.get("/challenges")
def list_challenges(db: Db, paging: Paged) -> Page[ChallengeSummary]:
    return challenges.page(db, paging)


@router.get("/me/challenges")
def list_organized_challenges(user: SignedIn, db: Db, paging: Paged) -> Page[ChallengeSummary]:
    return challenges.organized_by(db, user, paging)


@router.post("/challenges")
def reserve_challenge(body: NewChallenge, user: SignedIn, db: Db) -> NewChallenge:
    return NewChallenge(slug=challenges.reserve(db, body.slug, by=user).slug)


@router.get(CHALLENGE)
def get_challenge(challenge: Name, db: Db) -> ChallengeView:
    return challenges.view(db, challenges.get(db, challenge))


@router.get(CHALLENGE + "/announcements")
def list_announcements(challenge: Name, db: Db, paging: Paged) -> Page[AnnouncementView]:
    return announcements.page(db, challenges.get(db, challenge), paging)


@router.post(CHALLENGE + "/announcements", status_code=201)
def post_announcement(body: NewAnnouncement, caller: Organizing, db: Db) -> AnnouncementView:
    return AnnouncementView.model_validate(announcements.post(db, caller, body))


@router.delete(CHALLENGE + "/announcements/{announcement}", status_code=204)
def withdraw_announcement(announcement: Id, caller: Organizing, db: Db) -> None:
    announcements.withdraw(db, caller, announcement)
