"""What a caller may see of a submission. `permissions` alone decides it, and every route goes through it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.errors import Failure, Forbidden, NotFound
from sequester.features.accounts import service as accounts
from sequester.features.accounts.models import User
from sequester.features.challenges.models import Phase
from sequester.features.challenges.plan import Plan
from sequester.features.challenges.sources import release
from sequester.features.submissions import progress
from sequester.features.submissions.models import FINAL, Run, Sanction, Score, Status, Submission
from sequester.features.submissions.schemas import (
    Cell,
    CellDetails,
    Details,
    Provenance,
    RunView,
    SanctionView,
    SubmissionSummary,
    SubmissionView,
    Waiting,
)
from sequester.features.teams import terms
from sequester.features.teams.roles import Caller, caller_of
from sequester.infra import jobs, workers
from sequester.infra.blobs import store
from sequester.infra.http import Page, Paging
from sequester.stats.cells import Measured
from sequester.stats.published import as_published

ADVICE = {
    Failure.BAD_IMAGE: "The engine could not load the image.",
    Failure.CANNOT_START: "The container's command could not be started.",
    Failure.TIME_LIMIT: "The container ran past the track's time limit.",
    Failure.OUT_OF_MEMORY: "The container ran out of memory.",
    Failure.OUT_OF_GPU_MEMORY: "The container ran out of GPU memory.",
    Failure.CRASHED: "The container exited with an error.",
    Failure.MISSING_OUTPUT: "Outputs are missing.",
    Failure.TOO_MUCH_OUTPUT: "The container wrote more than the track allows.",
    Failure.BAD_OUTPUT: "An output could not be read, or breaks the track's limits on size or number.",
    Failure.CANCELLED: "It was cancelled.",
    Failure.PLATFORM: "The server failed, through no fault of the submission. No quota was spent.",
}


@dataclass(frozen=True)
class Permissions:
    submission: bool  # that it exists, its status and failure class, and all of its sample run
    cells: bool  # rounded
    details: bool  # classes, curves, the unchanged share, times
    logs: bool  # and anything else that the container chose freely
    twin: bool
    partial: bool  # only the public part, and no secret judge
    plan: Plan  # whose scores, board and judges it sees


def permissions(caller: Caller, phase: Phase, team_id: int | None = None) -> Permissions:
    """Return what the caller may see of that team's submissions or, with no team, of the phase's board."""
    if caller.organizes:
        return Permissions(
            submission=True, cells=True, details=True, logs=True, twin=True, partial=False, plan=phase.plan
        )
    own = team_id is not None and team_id == caller.team_id
    release = phase.plan.dataset.release
    partial = phase.plan.withholds and not phase.revealed_at
    return Permissions(
        submission=own,
        cells=not phase.sealed,
        details=bool(phase.revealed_at) or (phase.live and release == "everything"),
        # Entries run again on new images at once, but those are released only when the phase opens.
        logs=own and release != "nothing" and phase.state != "upcoming",
        twin=False,
        partial=partial,
        plan=phase.plan.public if partial else phase.plan,
    )


def find(db: Session, user: User | None, submission_id: int) -> tuple[Caller, Submission]:
    """Return the caller and the submission. Another team's submission looks the same as one that is absent."""
    accounts.require(user)
    if submission := db.get(Submission, submission_id):
        caller = caller_of(db, submission.phase.challenge, user)
        if permissions(caller, submission.phase, submission.team_id).submission:
            return caller, submission
    raise NotFound(f"You have no submission {submission_id}.")


def page(db: Session, caller: Caller, phase: Phase, paging: Paging, *, baselines: bool) -> Page[SubmissionSummary]:
    query = select(Submission).filter_by(phase_id=phase.id)
    if baselines:
        query = query.filter_by(team_id=None)
    if not caller.organizes:
        query = query.filter_by(team_id=caller.team_id).where(Submission.team_id.is_not(None))
    found, following = paging.rows(db, query, Submission.id)
    return Page(items=summaries(db, caller, found), next=following)


def summaries(db: Session, caller: Caller, submissions: Sequence[Submission]) -> list[SubmissionSummary]:
    """Summarize submissions that the caller may know of, in a fixed number of queries."""
    scores = _scores(db, caller, submissions)
    own = Sanction.submission_id.in_([each.id for each in submissions])
    sanctions = db.scalars(select(Sanction).where(own | Sanction.team_id.in_({s.team_id for s in submissions})))
    on = {(each.submission_id, each.team_id): SanctionView.of(each) for each in sanctions}
    return [
        _summary(caller, each, scores.get(each.id), on.get((each.id, None)) or on.get((None, each.team_id)))
        for each in submissions
    ]


def view(db: Session, caller: Caller, submission: Submission) -> SubmissionView:
    phase = submission.phase
    allowed = permissions(caller, phase, submission.team_id)
    runs = db.scalars(select(Run).filter_by(submission_id=submission.id).order_by(Run.id))
    # A run under an earlier plan saw other images, which this plan's release says nothing about.
    current = phase.plan.run_key if allowed.logs or allowed.details else None
    shown = [run for run in runs if run.sample or run.key == current or caller.organizes]
    waiting = None if submission.status in FINAL else jobs.waiting(db, submission.subject)
    score = _scores(db, caller, [submission]).get(submission.id)
    return SubmissionView(
        **dict(summaries(db, caller, [submission])[0]),
        waiting=waiting and Waiting(place=waiting[1], reason=workers.why_stuck(db, waiting[0])),
        runs=[_run_view(db, caller, submission, run, allowed) for run in shown],
        provenance=_provenance(score, allowed),
    )


def require_details(caller: Caller, phase: Phase) -> None:
    if not permissions(caller, phase).details:
        raise Forbidden("Per-class values and curves could carry the secret labels, so they wait for the reveal.")


def details(db: Session, caller: Caller, submission: Submission) -> Details:
    require_details(caller, submission.phase)
    score = _scores(db, caller, [submission]).get(submission.id)
    if score is None or score.curves is None:
        raise NotFound(f"Submission {submission.id} has no score.")
    cells = store().load(score.curves, list[Measured])
    return Details(unchanged=score.unchanged, cells=[CellDetails.model_validate(asdict(cell)) for cell in cells])


def _scores(db: Session, caller: Caller, submissions: Sequence[Submission]) -> dict[int, Score]:
    keys = {
        each.id: permissions(caller, each.phase).plan.score_key for each in submissions if each.status == Status.SCORED
    }
    scores = db.scalars(select(Score).where(Score.submission_id.in_(keys), Score.key.in_(set(keys.values()))))
    return {score.submission_id: score for score in scores if score.key == keys[score.submission_id]}


def _summary(
    caller: Caller, submission: Submission, score: Score | None, sanction: SanctionView | None
) -> SubmissionSummary:
    allowed = permissions(caller, submission.phase, submission.team_id)
    decimals = submission.phase.plan.track.decimals
    failure = submission.failure or (score.failure if score else None)
    cells = None
    if score and allowed.cells and not failure:
        cells = [Cell(**cell | {"value": as_published(cell["value"], decimals)}) for cell in score.cells]
    advice = failure and ADVICE[Failure(failure)]
    if failure == Failure.MISSING_OUTPUT:
        advice = f"{advice} {submission.phase.plan.track.output_kind().advice}"
    if advice and not submission.failure and failure != Failure.PLATFORM:
        advice = f"It is off the board, because the limits or the data have changed since it was scored. {advice}"
    if submission.cancelled_because:
        advice = f"The organizers cancelled it: {submission.cancelled_because}"
    return SubmissionSummary(
        id=submission.id,
        created_at=submission.created_at,
        phase=submission.phase.path,
        team=submission.team and submission.team.name,
        name=submission.name,
        external_data=submission.external_data,
        description=submission.description,
        sample_only=submission.sample_only,
        retired=submission.retired,
        status=submission.status,
        failure=failure,
        advice=" ".join(filter(None, [advice, sanction.notice if sanction else None])) or None,
        sanction=sanction,
        retry_of=submission.original_id,
        cells=cells,
        part=allowed.plan.part,
        twin=submission.twin_id if allowed.twin else None,
    )


def _provenance(score: Score | None, allowed: Permissions) -> Provenance | None:
    """Return what made the score. Hashes are details: they let a team test guesses at the data or a judge."""
    if score is None or score.provenance is None:
        return None
    made = Provenance.model_validate(score.provenance)
    if not allowed.details:
        made.images = made.truth = None
        for judge in made.judges:
            judge.content = None
    return made


def require_release(db: Session, caller: Caller, submission: Submission, run: Run) -> None:
    """Refuse a caller who could not download the images that the run saw, since its log and outputs can carry them."""
    plan = submission.phase.plan
    if run.sample and plan.track.sample:
        release.require(db, caller, plan.track.sample)
    elif run.key != progress.sample_key(submission, plan):  # or else it saw only the bundled photos
        terms.require(db, caller)


def _run_view(db: Session, caller: Caller, submission: Submission, run: Run, allowed: Permissions) -> RunView:
    logs, withheld = run.sample or allowed.logs, None
    if logs:
        try:
            require_release(db, caller, submission, run)
        except Forbidden as refusal:
            logs, withheld = False, f"The log can show released images. {refusal}"
    items = submission.phase.plan.dataset.items
    if not (allowed.logs or allowed.details):
        items = 1 << (items - 1).bit_length()  # the next power of two, since the size of the set is secret
    return RunView(
        sample=run.sample,
        failure=run.failure,
        detail=run.detail if logs else withheld,
        log=store().load(run.log, str) if logs and run.log else None,
        withheld=bool(withheld),
        seconds=run.seconds,
        projected_seconds=run.seconds * items / run.items if run.sample and run.seconds and not run.failure else None,
        wrote=(run.wrote or {}) if run.sample or allowed.logs else {},
        peak_memory=run.peak_memory,
    )
