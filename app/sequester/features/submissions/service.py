from sqlalchemy import select, update
from sqlalchemy.orm import Session

from sequester.datasets import uploaded
from sequester.errors import Conflict, Failure, Forbidden, NotFound, Refusal
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Phase
from sequester.features.challenges.sources import release
from sequester.features.challenges.sources import service as sources
from sequester.features.submissions import progress, quotas, records
from sequester.features.submissions.entries import free_of, unscored
from sequester.features.submissions.models import FINAL, Run, Sanction, Status, Submission
from sequester.features.submissions.schemas import NewSubmission, SanctionView, TeamQuota
from sequester.features.teams.models import Team
from sequester.features.teams.roles import Caller
from sequester.features.uploads import service as registry
from sequester.features.uploads import uploads
from sequester.features.uploads.models import ContainerImage
from sequester.infra import workers
from sequester.infra.blobs import store
from sequester.infra.database import lock
from sequester.plugins.outputs import Expected


def submit(db: Session, caller: Caller, phase: Phase, new: NewSubmission, key: str | None = None) -> Submission:
    """Create a submission. The same `key` gives the same one again, so a client may safely repeat a request."""
    if earlier := _sent_before(db, caller, phase, key):
        return earlier
    _check_sender(caller, phase, new)
    if caller.team:
        _check_team(db, caller.team, phase, sample_only=new.sample_only)
    image = _runnable_image(db, caller, phase, new.image) if new.image else None
    plan_id = phase.current_id
    run = _read_predictions(db, caller, phase, new.predictions) if new.predictions else None

    # The deadline was checked when the request began. All else may have changed while the file was read.
    lock(db, phase)
    if earlier := _sent_before(db, caller, phase, key):
        return earlier
    if phase.removed:
        raise NotFound(f"{phase.path} has just been removed.")
    if new.predictions and phase.current_id != plan_id:
        run = _read_predictions(db, caller, phase, new.predictions)
    if caller.team_id:
        if phase.revealed_at:
            _check_open(phase)
        _check_not_disqualified(db, caller.team_id)
        quotas.check(db, phase, caller.team_id, new.name, sample_only=new.sample_only)
    submission = Submission(
        phase=phase,
        team=caller.team,
        name=new.name,
        external_data=None if new.external_data.lower() == "none" else new.external_data,
        description=new.description,
        image=image,
        command=new.command,
        sample_only=new.sample_only,
        idempotency_key=key,
        charge="submission" if caller.team and not new.sample_only else None,
        twin_id=_same_image(db, phase, image) if image and caller.team else None,
    )
    db.add(submission)
    db.flush()
    if run and new.predictions:
        records.add_run(db, submission, run)
        uploads.discard(db, uploads.get(db, caller.owner, new.predictions))
    caller.record(db, "submission.created", submission=submission.id, phase=phase.path, name=new.name)
    progress.advance(db, submission)
    return submission


def quota(db: Session, caller: Caller, phase: Phase) -> TeamQuota:
    """Return the team's quota, and why `submit` would refuse it now. A client reads this before a long upload."""
    if (team := caller.team) is None:
        raise Refusal("Organizers have no quota. Ask with a team's token.")

    def why_refused(sample_only: bool) -> str | None:
        try:
            _check_team(db, team, phase, sample_only=sample_only)
            _check_not_disqualified(db, team.id)
            quotas.check(db, phase, team.id, None, sample_only=sample_only)
        except Refusal as refusal:
            return str(refusal)
        return None

    left = quotas.left(db, phase, team.id)
    return TeamQuota(**dict(left), refusal=why_refused(sample_only=False), sample_refusal=why_refused(sample_only=True))


def _sent_before(db: Session, caller: Caller, phase: Phase, key: str | None) -> Submission | None:
    same = select(Submission).filter_by(phase_id=phase.id, team_id=caller.team_id, idempotency_key=key)
    return db.scalar(same) if key else None


def _check_sender(caller: Caller, phase: Phase, new: NewSubmission) -> None:
    if caller.team:
        if new.baseline:
            raise Forbidden("Only organizers add baselines.")
    elif not (new.baseline or new.sample_only):
        raise Refusal("This is an organizer's token. Use a team's, or pass --baseline to add an unranked row.")
    elif new.name in phase.plan.track.all_baselines or new.name.rpartition("+")[2] in phase.plan.judges:
        raise Conflict(f"{new.name!r} would be taken for a built-in baseline. Choose another name.")


def _check_team(db: Session, team: Team, phase: Phase, *, sample_only: bool) -> None:
    _check_open(phase)
    if sample_only:
        return
    if team.tracks is not None and phase.track not in team.tracks:
        raise Forbidden(f"{team.name} has not entered the track {phase.track}. Add it to the team's registration.")
    if name := phase.spec.requires:
        earlier = challenges.phase(db, phase.challenge, phase.track, name)
        passed = select(Submission.id).filter_by(phase_id=earlier.id, team_id=team.id, sample_only=False)
        if not db.scalar(passed.where(Submission.status == Status.SCORED, free_of("disqualified")).limit(1)):
            raise Forbidden(f"{phase.path} is for teams that have a scored submission in {earlier.path}.")


def _check_not_disqualified(db: Session, team_id: int) -> None:
    if sanction := db.scalar(select(Sanction).filter_by(team_id=team_id, kind="disqualified")):
        raise Forbidden(SanctionView.of(sanction).notice)


def _check_open(phase: Phase) -> None:
    spec = phase.spec
    if phase.revealed_at:
        raise Forbidden(f"{phase.path} is closed: its results have been revealed.")
    if phase.state == "closed" and spec.closes:
        raise Forbidden(f"{phase.path} closed at {spec.closes.isoformat()}.")
    if phase.state == "upcoming" and spec.opens:
        raise Forbidden(f"{phase.path} is not open yet. It opens at {spec.opens.isoformat()}.")


def _runnable_image(db: Session, caller: Caller, phase: Phase, digest: str) -> ContainerImage:
    if reason := workers.why_no_engine(db, "gpu" if phase.plan.track.gpu else "cpu"):
        raise Conflict(f"This server cannot run containers. {reason}")
    return registry.stored_image(db, caller.owner, digest)


def _read_predictions(db: Session, caller: Caller, phase: Phase, upload: str) -> Run:
    plan = phase.plan
    if not plan.track.output_kind().upload_hint:
        raise Refusal(f"{phase.path} takes a container image that writes {plan.track.outputs}, and this is not one.")
    if plan.dataset.release == "nothing" and not caller.organizes:
        # Reading the file would also tell its sender which names exist.
        raise Refusal(f"The images of {phase.path} are secret, so it takes containers, not prediction files.")
    file = uploads.whole(uploads.get(db, caller.owner, upload))
    dataset = sources.dataset(plan.dataset.content)
    names = release.names(phase.challenge, dataset, plan.dataset.release)
    try:
        blob, facts = uploaded.store_results(file, Expected(names, dataset.pictures, plan.classes, plan.track), store())
    except Refusal as refusal:
        raise Refusal(str(refusal).replace(str(file), "predictions").replace(file.name, "predictions")) from refusal
    return records.new_run(plan.run_key, len(names), blob, facts)


def _same_image(db: Session, phase: Phase, image: ContainerImage) -> int | None:
    alike = (
        select(Submission.id)
        .join(ContainerImage)
        .where(ContainerImage.digest == image.digest, ContainerImage.id != image.id)
    )
    return db.scalar(alike.where(Submission.phase_id == phase.id, Submission.team_id.is_not(None)).limit(1))


def add_baselines(db: Session, phase: Phase) -> None:
    """Start each built-in baseline that the phase lacks or that failed. Call it with the phase locked."""
    usable = select(Submission.name).filter_by(phase_id=phase.id, built_in=True, failure=None, retired=False)
    present = set(db.scalars(usable))
    for name in phase.plan.track.all_baselines:
        if name not in present:
            baseline = Submission(phase=phase, name=name, built_in=True)
            db.add(baseline)
            db.flush()
            progress.advance(db, baseline)
    dropped = update(Submission).filter_by(phase_id=phase.id, built_in=True)
    db.execute(dropped.where(Submission.name.not_in(phase.plan.track.all_baselines)).values(retired=True))


def may_cancel(caller: Caller, phase: Phase, sample_only: bool) -> bool:
    """Tell whether the caller may cancel. After the close a team may not, or it could pick entries by score."""
    return caller.organizes or sample_only or phase.state != "closed"


def cancel(db: Session, caller: Caller, submission: Submission, reason: str | None = None) -> None:
    lock(db, submission.phase)
    if submission.status in FINAL:
        raise Conflict(f"Submission {submission.id} is finished, with the status {submission.status}.")
    if not may_cancel(caller, submission.phase, submission.sample_only):
        raise Forbidden(
            f"{submission.phase.path} has closed, so its entries are fixed. Only organizers can cancel one."
        )
    if _has_score(db, submission):
        raise Conflict(f"Submission {submission.id} has been scored, and is on its way to the board.")
    progress.fail(db, submission, Failure.CANCELLED)
    if caller.organizes:
        submission.charge, submission.cancelled_because = None, reason
    caller.record(db, "submission.cancelled", submission=submission.id, reason=submission.cancelled_because)


def _has_score(db: Session, submission: Submission) -> bool:
    """Tell whether a score is stored. A board may soon show it, so a cancel would give the team a free score."""
    return not unscored(db, [submission], submission.phase.plan)


def retire(db: Session, caller: Caller, phase: Phase, name: str) -> None:
    """Take an algorithm off the board, which makes room for another name. Its quota is not given back."""
    lock(db, phase)
    if caller.team:
        _check_open(phase)
    own = select(Submission).filter_by(phase_id=phase.id, team_id=caller.team_id, name=name, retired=False)
    submissions = db.scalars(own.filter_by(built_in=False, sample_only=False)).all()
    if all(submission.status == Status.FAILED for submission in submissions):
        raise NotFound(f"You have no algorithm named {name!r} in {phase.path}.")
    for submission in submissions:
        submission.retired = True
        if submission.status not in FINAL and not _has_score(db, submission):
            progress.fail(db, submission, Failure.CANCELLED)
    progress.board_changed(db, phase)
    caller.record(db, "algorithm.retired", phase=phase.path, team=caller.team_id, name=name)
