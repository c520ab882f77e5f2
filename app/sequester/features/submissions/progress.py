"""Moves a submission along. Workers only record facts, and `advance` works out from those what comes next.

So a repeated message, a retried job and a change of plan all take the same path. Call everything here with the
phase locked.
"""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sequester.errors import Failure, RunFailed
from sequester.features.challenges.models import Phase, StoredPlan
from sequester.features.challenges.plan import Plan
from sequester.features.submissions.models import FINAL, Run, Score, Status, StoredEvidence, Submission
from sequester.infra import audit, jobs
from sequester.spec.tracks import TrackSpec

# What is nearly done, or quick, goes first.
PRIORITY = {"sample": 0, "judge": 1, "run": 2, "score": 0}


def advance(db: Session, submission: Submission) -> None:
    """Queue the submission's next job. A proposed plan is tried only on submissions that are already scored."""
    phase = submission.phase
    if submission.status == Status.SCORED and not submission.sample_only:
        for stored in phase.plans:
            advance_under(db, submission, stored)
    elif submission.status not in FINAL and _passed_sample(db, submission):
        advance_under(db, submission, phase.current)


def _passed_sample(db: Session, submission: Submission) -> bool:
    if submission.image_id is None or submission.saw_secret:
        return True
    key = sample_key(submission, submission.phase.plan)
    own = run_of(db, submission, key)
    if own and own.failure:
        fail(db, submission, Failure(own.failure))
    elif own and submission.sample_only:
        move(db, submission, Status.SCORED)
    elif not submission.sample_only and db.scalar(select(Run.id).filter_by(key=key, failure=None).limit(1)):
        return True
    else:
        _add_job(db, "sample", submission, submission.phase.current, key)
    return False


def advance_under(db: Session, submission: Submission, stored: StoredPlan) -> None:
    plan = stored.plan
    if db.scalar(select(Score.id).filter_by(submission_id=submission.id, key=plan.score_key)):
        board_changed(db, submission.phase)
        return
    run = run_of(db, submission, plan.run_key)
    if needs_a_run(db, submission, plan) and (submission.image_id or submission.built_in):
        db.execute(delete(Run).filter_by(submission_id=submission.id, key=plan.run_key))
        _add_job(db, "run", submission, stored, plan.run_key)
    elif run is None or run.failure:  # a prediction file cannot follow a change of images
        give_up(db, submission, plan, Failure(run.failure if run and run.failure else Failure.MISSING_OUTPUT))
    elif lacking := lacking_evidence(db, submission, run, plan):
        _add_job(db, "judge", submission, stored, ",".join(lacking.values()))
    else:
        _add_job(db, "score", submission, stored, plan.score_key)


def needs_a_run(db: Session, submission: Submission, plan: Plan) -> bool:
    """Tell whether it has not run yet, or its outputs were removed before every judge had seen them."""
    run = run_of(db, submission, plan.run_key)
    return run is None or bool(not run.failure and not run.outputs and lacking_evidence(db, submission, run, plan))


def _add_job(db: Session, kind: str, submission: Submission, stored: StoredPlan, key: str) -> None:
    container = kind in ("sample", "run") and submission.image_id is not None
    on_gpu = stored.plan.track.gpu and (container or kind == "judge")
    jobs.add(
        db,
        kind,
        {"submission_id": submission.id, "plan_id": stored.id},
        subject=submission.subject,
        key=key,
        queue="light" if kind == "score" else "gpu" if on_gpu else "cpu",
        # Scoring again is work in bulk, which new submissions must not wait for.
        priority=PRIORITY[kind] + 3 * (submission.status == Status.SCORED),
        team_id=submission.team_id,
        container=(stored.plan.track.memory, stored.plan.track.cpus) if container else None,
    )


def sample_key(submission: Submission, plan: Plan) -> str:
    # An image row has one owner, so no team learns from a skipped sample that another has the same image.
    return plan.sample_key(submission.image_id, submission.command)


def run_of(db: Session, submission: Submission, key: str) -> Run | None:
    return db.scalar(select(Run).filter_by(submission_id=submission.id, key=key))


def made_run(db: Session, submission: Submission, plan: Plan) -> Run:
    return db.scalars(select(Run).filter_by(submission_id=submission.id, key=plan.run_key)).one()


def evidence_keys(submission: Submission, run: Run, plan: Plan) -> dict[str | None, str]:
    """Return the key of each judge's stored evidence. Results that are already evidence are not stored again."""
    judges = [judge for judge in plan.track.judges_of(submission.built_in) if judge or plan.task_of(judge).pass_on]
    return {judge: plan.evidence_key(judge, run.outputs_hash or "") for judge in judges}


def evidence_blob(db: Session, submission: Submission, run: Run, plan: Plan, judge: str | None) -> str | None:
    key = evidence_keys(submission, run, plan).get(judge)
    return db.scalar(select(StoredEvidence.blob).filter_by(key=key)) if key else run.outputs


def lacking_evidence(db: Session, submission: Submission, run: Run, plan: Plan) -> dict[str | None, str]:
    return {j: key for j, key in evidence_keys(submission, run, plan).items() if not db.get(StoredEvidence, key)}


def broken_limit(submission: Submission, run: Run, track: TrackSpec) -> RunFailed | None:
    """Return how a finished run would fail under limits that may have been lowered. Built-in baselines have none."""
    if submission.built_in or run.failure:
        return None
    if (run.seconds or 0) > track.time_limit:
        too_long = f"It ran for {run.seconds:,.1f} s, and time_limit is {track.time_limit:g} s."
        return RunFailed(Failure.TIME_LIMIT, too_long)
    broken = run.extremes and track.output_kind().broken_limit(run.extremes, track)
    return RunFailed(Failure.BAD_OUTPUT, broken) if broken else None


def move(db: Session, submission: Submission, status: Status) -> None:
    """Set the status. It never moves backwards, and a final status never changes."""
    order = list(Status)
    if submission.status in FINAL or order.index(status) <= order.index(Status(submission.status)):
        return
    submission.status = status
    if status in FINAL:
        details = {"submission": submission.id, "failure": submission.failure}
        audit.record(db, f"submission.{status}", actor_id=None, challenge_id=submission.phase.challenge_id, **details)


def fail(db: Session, submission: Submission, failure: Failure) -> None:
    """Fail it, and give the quota back. Failures on secret images leak a little, so they have their own limit."""
    leaks = submission.saw_secret and submission.phase.plan.dataset.release == "nothing"
    submission.charge = "failure" if submission.charge and leaks and failure != Failure.PLATFORM else None
    submission.failure = failure
    move(db, submission, Status.FAILED)
    jobs.cancel(db, submission.subject)
    if submission.team_id is None:
        board_changed(db, submission.phase)


def give_up(db: Session, submission: Submission, plan: Plan, failure: Failure) -> None:
    if submission.status not in FINAL:
        fail(db, submission, failure)
        return
    for each in plan.scored_as:
        if not db.scalar(select(Score.id).filter_by(submission_id=submission.id, key=each.score_key)):
            db.add(Score(submission_id=submission.id, key=each.score_key, failure=failure))
            board_changed(db, submission.phase)


def board_changed(db: Session, phase: Phase) -> None:
    phase.version += 1
    jobs.add(db, "standings", {"phase_id": phase.id}, subject=f"phase:{phase.id}")
