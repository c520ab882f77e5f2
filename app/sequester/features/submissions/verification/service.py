from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, NotFound
from sequester.features.accounts.models import User
from sequester.features.submissions import progress, visibility
from sequester.features.submissions.models import Score, Submission
from sequester.features.submissions.verification.models import Verification
from sequester.features.submissions.verification.schemas import VerificationView
from sequester.infra import background


def request(db: Session, user: User, submission_id: int, *, rerun: bool) -> Verification:
    caller, submission = visibility.find(db, user, submission_id)
    caller.as_organizer()
    score_to_check(db, submission, rerun=rerun)
    same = select(Verification).filter_by(submission_id=submission.id, rerun=rerun, status="waiting")
    if waiting := db.scalar(same.limit(1)):
        return waiting
    track, container = submission.phase.plan.track, rerun and submission.image_id is not None
    judged = track.model_judges and (track.judged or submission.built_in)
    queue = "gpu" if track.gpu and (container or judged) else "cpu"
    verification = Verification(submission_id=submission.id, rerun=rerun)
    size = (track.memory, track.cpus) if container else None
    # It can take as long as a run, so the teams' own runs go first.
    background.place(db, "verify", verification, queue=queue, priority=3, container=size)
    caller.record(db, "verification.ordered", submission=submission.id, rerun=rerun)
    return verification


def score_to_check(db: Session, submission: Submission, *, rerun: bool) -> Score:
    plan = submission.phase.plan
    score = db.scalar(select(Score).filter_by(submission_id=submission.id, key=plan.score_key, failure=None))
    run = progress.run_of(db, submission, plan.run_key)
    if score is None or run is None:
        raise Conflict(f"Submission {submission.id} has no score under the current rules, so there is none to verify.")
    if rerun and not (submission.image_id or submission.built_in):
        raise Conflict(f"Submission {submission.id} is a prediction file, which cannot be run. Leave out --rerun.")
    if rerun and submission.image and submission.image.deleted:
        raise Conflict(f"The image of submission {submission.id} has been deleted. Its team must send it again first.")
    if not rerun and not run.outputs:
        raise Conflict(f"The outputs of submission {submission.id} were removed. Make them again with --rerun.")
    return score


def get(db: Session, user: User | None, submission_id: int, verification_id: int) -> Verification:
    caller, submission = visibility.find(db, user, submission_id)
    caller.as_organizer()
    verification = db.get(Verification, verification_id)
    if verification is None or verification.submission_id != submission.id:
        raise NotFound(f"Submission {submission.id} has no verification {verification_id}.")
    return verification


def view(db: Session, verification: Verification) -> VerificationView:
    own = {"submission": verification.submission_id, "findings": verification.findings}
    return VerificationView.model_validate(background.state(db, verification) | own)
