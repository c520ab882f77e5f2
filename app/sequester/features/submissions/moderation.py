"""What organizers do to submissions that teams have sent: retry, hide, disqualify, and undo."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, NotFound
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge, Phase
from sequester.features.submissions import progress, quotas, records
from sequester.features.submissions.entries import entries_of, unscored
from sequester.features.submissions.models import Run, Sanction, Status, Submission
from sequester.features.submissions.schemas import NewSanction, SanctionView
from sequester.features.teams import service as teams
from sequester.features.teams.roles import Caller
from sequester.infra.database import lock
from sequester.infra.http import Page, Paging

SENT = ("created_at", "team_id", "name", "external_data", "description", "image_id", "command", "twin_id")


def retry(db: Session, caller: Caller, failed: Submission) -> Submission:
    """Copy a failed submission, with its time and order. The copy spends no quota, and ignores the deadline."""
    phase = failed.phase
    lock(db, phase)
    _check_may_retry(db, failed)
    predictions = None if failed.image_id or failed.built_in else _stored_predictions(db, failed)
    again = Submission(
        phase=phase,
        original_id=failed.order,
        built_in=failed.built_in,
        sample_only=failed.sample_only,
        **{key: getattr(failed, key) for key in SENT},
    )
    db.add(again)
    db.flush()
    if predictions:
        records.add_run(db, again, predictions)
    caller.record(db, "submission.retried", submission=failed.id, retry=again.id)
    progress.advance(db, again)
    return again


def _check_may_retry(db: Session, failed: Submission) -> None:
    if failed.status != Status.FAILED:
        raise Conflict(f"Submission {failed.id} is {failed.status}. Only a failed one can be retried.")
    if failed.retired or failed.phase.removed:
        raise Conflict(f"The algorithm of submission {failed.id} was retired, or its phase removed.")
    if db.scalar(select(Sanction.id).filter_by(submission_id=failed.id)):
        raise Conflict(f"Submission {failed.id} is hidden or disqualified. Undo that first.")
    if failed.image and failed.image.deleted:
        raise Conflict(f"The image of submission {failed.id} has been deleted. Its team must send it again first.")
    retries = select(func.max(Submission.id)).filter_by(original_id=failed.order)
    if later := db.scalar(retries.where(Submission.id > failed.id)):
        raise Conflict(f"Submission {failed.id} was retried already, as {later}.")
    if failed.team_id and not failed.sample_only:
        quota = quotas.left(db, failed.phase, failed.team_id)
        if not quota.has_room_for(failed.name):
            raise Conflict(f"The team has {quota.max_algorithms} other algorithms now. It must retire one first.")


def _stored_predictions(db: Session, failed: Submission) -> Run:
    run = progress.run_of(db, failed, failed.phase.plan.run_key)
    if run is None or run.outputs is None:
        raise Conflict(
            f"The predictions of submission {failed.id} are for other images, or are no longer kept. "
            "The team must send them again: grant it a submission if it needs one."
        )
    return Run(key=run.key, items=run.items, outputs=run.outputs, outputs_hash=run.outputs_hash, extremes=run.extremes)


def impose(db: Session, caller: Caller, new: NewSanction) -> Sanction:
    """Add or replace a sanction. Nothing is cancelled or deleted, so `lift` restores everything."""
    challenge = caller.challenge
    lock(db, challenge)
    target = {"team_id": teams.named(db, challenge, new.team).id} if new.team else _target(db, challenge, new)
    sanction = db.scalar(select(Sanction).filter_by(**target)) or Sanction(challenge_id=challenge.id, **target)
    phases = _locked_phases(db, challenge, sanction)
    sanction.kind, sanction.reason = new.kind, new.reason
    db.add(sanction)
    _update_boards(db, phases)
    subject = "team" if new.team else "submission"
    caller.record(db, f"{subject}.{new.kind}", **new.model_dump(exclude_none=True, exclude={"kind"}))
    return sanction


def _target(db: Session, challenge: Challenge, new: NewSanction) -> dict[str, int]:
    submission = db.get(Submission, new.submission)
    if submission is None or submission.phase.challenge_id != challenge.id:
        raise NotFound(f"{challenge.slug} has no submission {new.submission}.")
    if submission.built_in:
        raise Conflict("That is a built-in baseline. Take it out of the track's `baselines` instead.")
    return {"submission_id": submission.id}


def lift(db: Session, caller: Caller, sanction_id: int) -> None:
    lock(db, caller.challenge)
    sanction = db.get(Sanction, sanction_id)
    if sanction is None or sanction.challenge_id != caller.challenge.id:
        raise NotFound(f"{caller.challenge.slug} has no sanction {sanction_id}. It may have been undone already.")
    phases, shown = _locked_phases(db, caller.challenge, sanction), SanctionView.of(sanction)
    db.delete(sanction)
    _update_boards(db, phases)
    subject = "team" if shown.team else "submission"
    caller.record(db, f"{subject}.restored", **shown.model_dump(include={subject}))


def _locked_phases(db: Session, challenge: Challenge, sanction: Sanction) -> list[Phase]:
    one = sanction.submission_id
    phases = [db.get_one(Submission, one).phase] if one else challenges.phases(db, challenge)
    for phase in phases:
        lock(db, phase)
    return phases


def _update_boards(db: Session, phases: list[Phase]) -> None:
    """Update the boards. A submission that now becomes an entry may lack a score under the current plan."""
    db.flush()
    for phase in phases:
        for stored in phase.plans:
            for entry in unscored(db, entries_of(db, phase), stored.plan):
                progress.advance_under(db, entry, stored)
        progress.board_changed(db, phase)


def page(db: Session, challenge: Challenge, paging: Paging) -> Page[SanctionView]:
    found, following = paging.rows(db, select(Sanction).filter_by(challenge_id=challenge.id), Sanction.id)
    return Page(items=[SanctionView.of(each) for each in found], next=following)
