from fastapi import APIRouter
from sqlalchemy.orm import Session

from sequester.features.accounts import service as accounts
from sequester.features.accounts.api import Credential, SignedIn
from sequester.features.submissions.verification import service as verifications
from sequester.features.submissions.verification.models import Verification
from sequester.features.submissions.verification.schemas import NewVerification, VerificationView
from sequester.infra.http import Db, Id, Wait, in_transaction, until

router = APIRouter(prefix="/submissions/{submission}/verifications", tags=["verification"])


@router.post("", status_code=202)
def order_verification(submission: Id, body: NewVerification, user: SignedIn, db: Db) -> VerificationView:
    return verifications.view(db, verifications.request(db, user, submission, rerun=body.rerun))


@router.get("/{verification}")
async def get_verification(submission: Id, verification: Id, token: Credential, wait: Wait = 0) -> VerificationView:
    def find(db: Session) -> Verification:
        return verifications.get(db, accounts.authenticate(db, token), submission, verification)

    await until(lambda db: find(db).status != "waiting", wait)
    return await in_transaction(lambda db: verifications.view(db, find(db)))
