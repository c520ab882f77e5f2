"""From a challenge's tables and prepared sources to the plan of each phase."""

from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.datasets.pinning import source_key
from sequester.errors import Refusal
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge, Phase, StoredPlan
from sequester.features.challenges.plan import PinnedDataset, PinnedJudge, Plan, Split
from sequester.features.challenges.revisions import rescoring
from sequester.features.challenges.revisions.corrections import as_published
from sequester.features.challenges.sources import service as sources
from sequester.features.challenges.sources.models import Source
from sequester.features.leaderboards import standings
from sequester.features.studies import service as studies
from sequester.features.submissions.models import Submission
from sequester.spec import versions
from sequester.spec.challenge import ChallengeSpec
from sequester.spec.classes import track_classes
from sequester.storage.packing import fingerprint

Sources = Mapping[str, Source]  # by "datasets.NAME" or "judges.NAME"


def ready_sources(db: Session, challenge: Challenge, spec: ChallengeSpec, ids: Mapping[str, int]) -> Sources:
    found = {}
    for name, table in spec.sources().items():
        if name not in ids:
            raise Refusal(f"sources: {name} is missing. Add the source first, and give its id.")
        source = found[name] = sources.get(db, challenge, ids[name])
        if source.status != "ready":
            raise Refusal(f"{name}: {source.problem or 'it is still being prepared.'}")
        if source_key(sources.spec_of(source), {}) != source_key(table, {}):
            raise Refusal(f"{name}: source {source.id} was prepared with other settings. Add it again.")
    return found


def plans(db: Session, challenge: Challenge, spec: ChallengeSpec, ready: Sources) -> dict[tuple[str, str], Plan]:
    """Make the plan of each phase, by track and phase."""
    phases = {(phase.track, phase.name): phase for phase in challenges.phases(db, challenge)}
    classes = {name: ready[f"datasets.{name}"].facts["classes"] for name in spec.datasets}
    class_lists = {
        name: track_classes(spec, track, classes, _classes_in_use(db, [p for p in phases.values() if p.track == name]))
        for name, track in spec.tracks.items()
        if track.names_classes
    }

    def dataset(name: str) -> PinnedDataset:
        return PinnedDataset(**ready[f"datasets.{name}"].facts, release=spec.datasets[name].release)

    def judge(name: str) -> PinnedJudge:
        source = ready[f"judges.{name}"]
        return PinnedJudge(spec=spec.judges[name], key=source.key, files=sources.listing(source.files))

    def plan(track_name: str, phase_name: str) -> Plan:
        track, phase = spec.find(track_name, phase_name)
        seed = fingerprint(challenge.secret, "split")
        data = dataset(phase.dataset)
        unrated = Plan(
            track=track.model_copy(update={"phases": {}}),
            classes=class_lists.get(track_name, data.classes),
            versions=versions.of_track(track),
            dataset=data,
            sample=dataset(track.sample) if track.sample else None,
            judges={name: judge(name) for name in track.model_judges},
            split=Split(private_share=phase.private_share, seed=seed) if phase.private_share else None,
        )
        if unrated.split:
            truth = sources.dataset(unrated.dataset.content).truth
            try:
                unrated.scored_items(truth)
            except Refusal as refusal:
                raise Refusal(f"tracks.{track_name}.phases.{phase_name}.private_share: {refusal}") from refusal
        wanted = studies.rated(db, unrated, challenge.id, track_name, phase_name)
        present = phases.get((track_name, phase_name))
        return as_published(present.plan, wanted) if present and present.revealed_at else wanted

    return {(track, phase): plan(track, phase) for track in spec.tracks for phase in spec.tracks[track].phases}


def _classes_in_use(db: Session, phases: Sequence[Phase]) -> list[str]:
    """Return the classes that teams have submitted under, so that none gets another number.

    An open phase's list is preferred.
    """
    sent = select(Submission.phase_id).where(Submission.phase_id.in_([phase.id for phase in phases]))
    used = set(db.scalars(sent.where(Submission.team_id.is_not(None)).distinct()))
    first = min((phase for phase in phases if phase.id in used), key=lambda phase: phase.state != "open", default=None)
    return first.plan.classes if first else []


def pin_ratings(db: Session, phase: Phase) -> None:
    """Replace the plans that were made before the phase's study closed. Call it with the phase locked."""
    for role, stored in zip(("current", "proposed"), phase.plans, strict=False):
        plan = studies.rated(db, stored.plan, phase.challenge_id, phase.track, phase.name)
        if plan.ratings != stored.plan.ratings:
            setattr(phase, role, pinned := StoredPlan.of(plan.changed(versions=versions.of_track(plan.track))))
            rescoring.start(db, phase, pinned)
            # So that the board says that its entries are pending, and not that it has none.
            standings.publish(db, phase, standings.compute(db, phase))
