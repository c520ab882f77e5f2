from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from sequester.datasets.findings import Findings
from sequester.datasets.pinning import hash_by_key, portable
from sequester.datasets.statement import source_names, statement
from sequester.datasets.warnings import Summary, review
from sequester.errors import Conflict, Failure, NotFound, Refusal
from sequester.features.challenges import commitments
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge, Phase, StoredPlan
from sequester.features.challenges.plan import Plan
from sequester.features.challenges.revisions import rescoring, warnings
from sequester.features.challenges.revisions.models import Revision
from sequester.features.challenges.revisions.plans import Sources, plans, ready_sources
from sequester.features.challenges.revisions.schemas import NewRevision, Window
from sequester.features.challenges.revisions.wording import regrouped, worded
from sequester.features.challenges.sources import service as sources
from sequester.features.leaderboards import earlier
from sequester.features.leaderboards.models import Board
from sequester.features.submissions import service as submissions
from sequester.features.submissions.models import Score, Submission
from sequester.features.teams.roles import Caller
from sequester.infra.database import lock
from sequester.spec import changes
from sequester.spec.challenge import ChallengeSpec
from sequester.spec.load import parse_challenge


def outline(db: Session, challenge: Challenge) -> dict[str, Any]:
    current = in_effect(db, challenge)
    return current.outline if current else {}


def in_effect(db: Session, challenge: Challenge) -> Revision | None:
    applied = select(Revision).filter_by(challenge_id=challenge.id, status="applied")
    return db.scalar(applied.order_by(Revision.id.desc()).limit(1))


def proposal(db: Session, challenge: Challenge) -> Revision | None:
    return db.scalar(select(Revision).filter_by(challenge_id=challenge.id, status="proposed"))


def propose(db: Session, caller: Caller, new: NewRevision) -> Revision:
    """Propose a revision, and score the entries under it for a preview. Nothing changes that a team can see."""
    challenge = caller.challenge
    spec = parse_challenge(new.definition).with_sources(portable)
    if spec.slug != challenge.slug:
        raise Refusal(f"slug: this is the challenge {challenge.slug!r}, not {spec.slug!r}.")
    ready = ready_sources(db, challenge, spec, new.sources)
    findings = _review(spec, ready)
    findings.stop_at_problems()
    wanted, proposed = plans(db, challenge, spec, ready), _outline(spec, ready)

    lock(db, challenge)
    current = in_effect(db, challenge)
    if new.base not in (None, current.id if current else 0):
        raise Conflict("The challenge has been changed since you began. Bring in those changes first.")
    drop_proposal(db, challenge)
    _start_preview(db, challenge, wanted)

    before = current.outline if current else {}
    changed = list(changes.changes(before, proposed))
    revision = Revision(
        challenge_id=challenge.id,
        author_id=caller.user.id,
        base_id=new.base,
        outline=proposed,
        definition=spec.model_dump(mode="json"),
        sources={name: source.id for name, source in ready.items()},
        changes=[*(worded(db, change, current, ready) for change in changed), *regrouped(db, current, ready)],
        consequences=list(warnings.consequences(db, challenge, spec, wanted)),
        warnings=findings.warnings,
        undoes=warnings.undone(db, caller, before, changed) if new.base is None else [],
    )
    db.add(revision)
    db.flush()
    caller.record(db, "revision.proposed", revision=revision.id, changes=revision.changes)
    return revision


def _outline(spec: ChallengeSpec, ready: Sources) -> dict[str, Any]:
    return changes.outline(spec, {name: hash_by_key(sources.listing(each.files)) for name, each in ready.items()})


def _start_preview(db: Session, challenge: Challenge, wanted: Mapping[tuple[str, str], Plan]) -> None:
    for phase in challenges.phases(db, challenge):
        plan = wanted.get((phase.track, phase.name))
        _check_keeps_submissions(db, phase, plan)
        _forget_platform_failures(db, phase)
        if plan and plan != phase.plan:
            phase.proposed = StoredPlan.of(plan)
            rescoring.start(db, phase, phase.proposed)


def _review(spec: ChallengeSpec, ready: Sources) -> Findings:
    datasets = {name: Summary.of(sources.dataset(ready[f"datasets.{name}"].facts["content"])) for name in spec.datasets}
    return review(spec, datasets, {name: ready[f"judges.{name}"].facts["classes"] for name in spec.judges})


def review_again(db: Session, challenge: Challenge) -> None:
    """Bring the warnings in effect and an open preview up to date with today's methods. Lock the challenge first."""
    for revision in filter(None, [in_effect(db, challenge), proposal(db, challenge)]):
        spec = ChallengeSpec.model_validate(revision.definition)
        ready = ready_sources(db, challenge, spec, revision.sources)
        findings = _review(spec, ready)
        revision.warnings = findings.problems + findings.warnings
        if revision.status == "proposed":
            drop_proposal(db, challenge)
            if not findings.problems:
                revision.status, wanted = "proposed", plans(db, challenge, spec, ready)
                revision.consequences = list(warnings.consequences(db, challenge, spec, wanted))
                _start_preview(db, challenge, wanted)


def _check_keeps_submissions(db: Session, phase: Phase, plan: Plan | None) -> None:
    if plan and plan.track.outputs == phase.plan.track.outputs:
        return
    if db.scalar(select(Submission.id).filter_by(phase_id=phase.id).where(Submission.team_id.is_not(None)).limit(1)):
        change = "change its `outputs`" if plan else "be removed or renamed"
        raise Conflict(f"Teams have submitted to {phase.path}, so it cannot {change}. Close it, and add another.")


def _forget_platform_failures(db: Session, phase: Phase) -> None:
    """Delete the scores that failed through the server's fault, so that they are tried again."""
    own = Score.submission_id.in_(select(Submission.id).filter_by(phase_id=phase.id))
    if db.scalars(delete(Score).where(own, Score.failure == Failure.PLATFORM).returning(Score.id)).all():
        rescoring.start(db, phase, phase.current)


def drop_proposal(db: Session, challenge: Challenge) -> None:
    """Drop the proposed revision, and leave every phase locked."""
    db.execute(update(Revision).filter_by(challenge_id=challenge.id, status="proposed").values(status="dropped"))
    for phase in challenges.phases(db, challenge):
        lock(db, phase)
        rescoring.stop(db, phase)


def drop(db: Session, caller: Caller, revision: Revision) -> None:
    _lock_proposed(db, caller, revision)
    drop_proposal(db, caller.challenge)
    caller.record(db, "revision.dropped", revision=revision.id, changes=revision.changes)


def apply(db: Session, caller: Caller, revision: Revision) -> None:
    """Put the revision into effect. All boards change in this one transaction."""
    challenge = caller.challenge
    _lock_proposed(db, caller, revision)
    spec = ChallengeSpec.model_validate(revision.definition)
    ready = ready_sources(db, challenge, spec, revision.sources)
    wanted = plans(db, challenge, spec, ready)
    existing = db.scalars(select(Phase).filter_by(challenge_id=challenge.id).order_by(Phase.id))
    phases = {(phase.track, phase.name): phase for phase in existing}
    for place, phase in phases.items():
        lock(db, phase)
        _check_keeps_submissions(db, phase, wanted.get(place))
        phase.removed = place not in wanted
        if phase.removed:
            phase.revealed_at = None  # one that is added again under its name starts as a new phase
    for (track, name), plan in wanted.items():
        phase = phases.get((track, name)) or Phase(challenge_id=challenge.id, track=track, name=name)
        _, settings = spec.find(track, name)
        phase.definition, phase.live = settings.model_dump(mode="json"), spec.is_live(settings)
        _move_to(db, phase, plan)
        commitments.commit_to(db, phase, _statement(spec, phase, ready))
        submissions.add_baselines(db, phase)
    challenge.definition, challenge.sources, revision.status = revision.definition, revision.sources, "applied"
    caller.record(db, "revision.applied", revision=revision.id, changes=revision.changes)


def _statement(spec: ChallengeSpec, phase: Phase, ready: Sources) -> str:
    """Return what the phase commits to. Judges and limits come from its plan, as a revealed phase keeps them."""
    judges = {name: judge.spec for name, judge in phase.plan.judges.items()}
    track = spec.tracks[phase.track].model_copy(update=phase.plan.track.checked_limits)
    own = spec.model_copy(update={"judges": judges, "tracks": {phase.track: track}})
    listings = {name: sources.listing(ready[name].files) for name in source_names(spec, phase.track, phase.name)}
    return statement(own, phase.track, phase.name, listings)


def move_window(db: Session, caller: Caller, phase: Phase, window: Window) -> None:
    """Change when a phase opens or closes, at once. No plan holds these times, so every plan stays as it is."""
    challenge = caller.challenge
    lock(db, challenge)
    drop_proposal(db, challenge)
    current = in_effect(db, challenge)
    if current is None or phase.removed:
        raise NotFound(f"{phase.path} has just been removed.")
    if phase.revealed_at:
        raise Conflict(f"{phase.path} has been revealed, so it stays closed. Add another phase.")
    definition = deepcopy(current.definition)
    definition["tracks"][phase.track]["phases"][phase.name] |= window.model_dump(mode="json", exclude_unset=True)
    spec = parse_challenge(definition)
    ready = ready_sources(db, challenge, spec, current.sources)
    challenge.definition = spec.model_dump(mode="json")
    phase.definition = spec.find(phase.track, phase.name)[1].model_dump(mode="json")
    revision = Revision(
        challenge_id=challenge.id,
        author_id=caller.user.id,
        base_id=current.id,
        outline=(moved := _outline(spec, ready)),
        definition=challenge.definition,
        sources=current.sources,
        status="applied",
        changes=list(map(str, changes.changes(current.outline, moved))),
        consequences=[],
        warnings=current.warnings,
        undoes=[],
    )
    db.add(revision)
    commitments.commit_to(db, phase, _statement(spec, phase, ready))
    caller.record(db, "revision.applied", revision=revision.id, changes=revision.changes)


def _move_to(db: Session, phase: Phase, plan: Plan) -> None:
    if phase.id is None:
        phase.current = StoredPlan.of(plan)
        db.add(phase)
        db.flush()
    elif plan != phase.plan:
        if plan.dataset.images != phase.plan.dataset.images:
            phase.revealed_at = None  # what was revealed was of other images
        before, same_board = phase.current_id, plan.board_key == phase.plan.board_key
        previewed = phase.proposed if phase.proposed and phase.proposed.plan == plan else None
        phase.current, phase.proposed = previewed or StoredPlan.of(plan), None
        rescoring.start(db, phase, phase.current)
        if same_board and not db.get(Board, (phase.current_id, False)):
            earlier.carry_over(db, phase, before)
    else:
        rescoring.stop(db, phase)  # it may have been revealed since the preview began


def _lock_proposed(db: Session, caller: Caller, revision: Revision) -> None:
    lock(db, caller.challenge)
    if revision.status != "proposed":
        raise Conflict(f"Revision {revision.id} was {revision.status}. Someone may have applied another: apply again.")


def get(db: Session, challenge: Challenge, revision_id: int) -> Revision:
    revision = db.get(Revision, revision_id)
    if revision is None or revision.challenge_id != challenge.id:
        raise NotFound(f"{challenge.slug} has no revision {revision_id}.")
    return revision
