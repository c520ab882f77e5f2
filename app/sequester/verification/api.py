from fastapi import APIRouter
from sqlalchemy.orm import Session

from sequester.accounts import service as accounts
from sequester.accounts.api import Credential, SignedIn
from sequester.infra.http import Db, Id, Wait, in_transaction, until
from sequester.verification import service as verifications
from sequester.verification.models import Verification
from sequester.verification.schemas import NewVerification, VerificationView

router = APIRouter(prefix="/submissions/{submission}/verifications", tags=["verification"])


@router.post("", status_code=202)
def order_verification(submission: Id, body: NewVerification, user: SignedIn, db: Db) -> VerificationView:
    return verifications.view(db, verifications.order(db, user, submission, rerun=body.rerun))


@router.get("/{verification}")
async def get_verification(submission: Id, verification: Id, token: Credential, wait: Wait = 0) -> VerificationView:
    def find(db: Session) -> Verification:
        return verifications.get(db, accounts.authenticate(db, token), submission, verification)

    await until(lambda db: find(db).status != "waiting", wait)
    return await in_transaction(lambda db: verifications.view(db, find(db)))
