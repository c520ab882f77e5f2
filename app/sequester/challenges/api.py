from fastapi import APIRouter

from sequester.accounts.api import SignedIn
from sequester.challenges import service as challenges
from sequester.challenges.schemas import ChallengeSummary, ChallengeView, NewChallenge
from sequester.infra.http import Db, Name, Page, Paged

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
