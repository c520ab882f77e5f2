from fastapi import APIRouter

from sequester.challenges.api import PHASE
from sequester.commitments import service as commitments
from sequester.commitments.schemas import CommitmentView
from sequester.infra.http import Db
from sequester.submissions.api import ThePhase

router = APIRouter(prefix=PHASE, tags=["challenges"])


@router.get("/commitments")
def list_commitments(phase: ThePhase, db: Db) -> list[CommitmentView]:
    """The salted hash of the test set, judges and rules as the phase opened, and after each change to them."""
    return commitments.published(db, phase)
