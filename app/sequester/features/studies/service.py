"""What an organizer does with a study: open it, invite raters, close it."""

import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, NotFound, Refusal
from sequester.features.challenges.models import Challenge, Phase
from sequester.features.challenges.plan import Plan
from sequester.features.studies import answers, links, planning
from sequester.features.studies.models import Study
from sequester.features.studies.schemas import Design, Link, Opening
from sequester.features.submissions import progress
from sequester.features.submissions.entries import entries_of
from sequester.features.submissions.models import FINAL, Submission
from sequester.features.teams.roles import Caller
from sequester.infra import audit, jobs
from sequester.infra.blobs import store
from sequester.infra.database import lock, now


def open_study(db: Session, phase: Phase, opening: Opening, *, by: Caller) -> Study:
    """Open a study of the board's present entries. Later entries are not rated."""
    lock(db, phase)
    entries = planning.entries(db, phase)
    _check_ready(db, phase)
    estimate = planning.estimate(db, phase, opening)
    if not estimate.ratings:
        raise Conflict(f"{phase.path} has nothing to rate: that needs an entry that changes images other than charts.")
    if gone := [entry.label for entry, blob in entries if not blob and not entry.untouched]:
        raise Conflict(f"The outputs of {', '.join(gone)} were cleaned up. Run those submissions again first.")
    if not opening.show_test_images:
        raise Refusal(f"{estimate.warning} Set show_test_images to go ahead.")
    capped = estimate.model_dump(include={"items", "pairs_per_sitting"})
    design = Design(**opening.model_dump(exclude={"show_test_images"}) | capped)
    frozen = [entry.model_dump() for entry, _ in entries]
    study = Study(phase=phase, run_key=phase.plan.run_key, definition=design.model_dump(), frozen=frozen)
    db.add(study)
    db.flush()
    outputs = {entry.outputs_hash: blob for entry, blob in entries if blob and not entry.untouched}
    for pair in planning.pairs(phase, design, outputs):
        pair.study_id = study.id
        db.add(pair)
    by.record(db, "study.opened", items=estimate.items, ratings=estimate.ratings, study=study.id, phase=phase.path)
    return study


def _check_ready(db: Session, phase: Phase) -> None:
    if phase.state != "closed":
        raise Conflict(f"{phase.path} still takes submissions. Open the study once the phase has closed.")
    submitted = select(Submission.id).filter_by(phase_id=phase.id, sample_only=False)
    all_ran = all(progress.run_of(db, entry, phase.plan.run_key) for entry in entries_of(db, phase))
    if db.scalar(submitted.where(Submission.status.not_in(FINAL)).limit(1)) or not all_ran:
        raise Conflict(f"Some submissions to {phase.path} have yet to run. Wait for them, or take them off.")
    if other := db.scalar(select(Study.id).filter_by(phase_id=phase.id, closed_at=None)):
        raise Conflict(f"Study {other} of {phase.path} is open. Close it first.")


def get(db: Session, challenge: Challenge, number: int) -> Study:
    study = db.get(Study, number)
    if study is None or study.phase.challenge_id != challenge.id:
        raise NotFound(f"{challenge.slug} has no study {number}.")
    return study


def invite(db: Session, study: Study, site: str, hours: float, *, by: Caller) -> Link:
    if study.closed_at:
        raise Conflict(f"Study {study.id} is closed.")
    link = links.make(study, site, hours)
    by.record(db, "study.link_made", expires=link.expires_at.isoformat(), study=study.id, phase=study.phase.path)
    return link


def withdraw_links(db: Session, study: Study, *, by: Caller) -> None:
    study.link_key = secrets.token_urlsafe()
    by.record(db, "study.links_withdrawn", study=study.id, phase=study.phase.path)


def close(db: Session, study: Study, *, actor_id: int | None) -> None:
    """Close the study and publish all its ratings at once, so that no change on the board shows one rater's answer."""
    lock(db, study.phase)
    if study.closed_at:
        return
    study.closed_at = now()
    if evidence := answers.evidence(db, study):
        study.ratings = store().save(evidence)
        jobs.add(db, "ratings", {"phase_id": study.phase_id}, subject=f"phase:{study.phase_id}", key=str(study.id))
    details = {"rated": bool(evidence), "study": study.id, "phase": study.phase.path}
    audit.record(db, "study.closed", actor_id=actor_id, challenge_id=study.phase.challenge_id, **details)


def rated(db: Session, plan: Plan, challenge_id: int, track: str, phase: str) -> Plan:
    """Return the plan with the ratings of that phase's latest study of the same images."""
    closed = select(Study.ratings).where(Study.run_key == plan.run_key, Study.ratings.is_not(None))
    own = closed.join(Phase).filter_by(challenge_id=challenge_id, track=track, name=phase)
    return plan.changed(ratings=db.scalar(own.order_by(Study.id.desc()).limit(1)))
