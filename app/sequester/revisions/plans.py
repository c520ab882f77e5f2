"""From a challenge's tables and prepared sources to the plan of each phase."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from sequester.challenges.models import Challenge
from sequester.challenges.plan import PinnedDataset, PinnedJudge, Plan
from sequester.errors import Refusal
from sequester.pinning import source_key
from sequester.sources import service as sources
from sequester.sources.models import Source
from sequester.spec.challenge import ChallengeSpec

Sources = Mapping[str, Source]  # by "datasets.NAME" or "judges.NAME"


def ready_sources(db: Session, challenge: Challenge, spec: ChallengeSpec, ids: Mapping[str, int]) -> Sources:
    found = {}
    for name, table in spec.sources().items():
        if name not in ids:
            raise Refusal(f"sources: {name} is missing. Add the source first, and give its id.")
        source = found[name] = sources.get(db, challenge, ids[name])
        if source.status != "ready":
            raise Refusal(f"{name}: {source.problem or 'it is still being prepared.'}")
        if source.key != source_key(table, sources.listing(source.files)):
            raise Refusal(f"{name}: source {source.id} was prepared with other settings. Add it again.")
    return found


def plans(spec: ChallengeSpec, ready: Sources) -> dict[tuple[str, str], Plan]:
    """By track and phase."""

    def dataset(name: str) -> PinnedDataset:
        return PinnedDataset(**ready[f"datasets.{name}"].facts, release=spec.datasets[name].release)

    def judge(name: str) -> PinnedJudge:
        source = ready[f"judges.{name}"]
        return PinnedJudge(spec=spec.judges[name], key=source.key, files=sources.listing(source.files))

    return {
        (track_name, phase_name): Plan(
            track=track.model_copy(update={"phases": {}}),
            dataset=dataset(phase.dataset),
            sample=dataset(track.sample) if track.sample else None,
            judges={name: judge(name) for name in track.model_judges},
        )
        for track_name, track in spec.tracks.items()
        for phase_name, phase in track.phases.items()
    }
