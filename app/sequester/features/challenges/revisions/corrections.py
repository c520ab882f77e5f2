"""Stored settings and datasets keep their meaning. Where a default has been corrected, a revision is offered."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sqlalchemy.orm import Session

from sequester.datasets.grouping import join_by_reference
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge
from sequester.features.challenges.plan import PinnedDataset, PinnedJudge, Plan
from sequester.features.challenges.sources import service as sources
from sequester.features.challenges.sources.models import Source


def offered(db: Session, challenge: Challenge) -> Iterator[str]:
    """Say what a revision with today's defaults would correct in the phases that are not revealed."""
    phases = [phase for phase in challenges.phases(db, challenge) if not phase.revealed_at]
    for name, settings in judge_settings(db, challenge).items():
        if any(name in phase.plan.judges for phase in phases):
            today = challenge.spec.judges[name].with_todays_defaults()
            moves = [f"{key} from {value} to {_shown(getattr(today, key))}" for key, value in settings.items()]
            yield f"judges.{name} would score as its own tool does: {', '.join(moves)}."
    for name, pinned in {phase.spec.dataset: phase.plan.dataset for phase in phases}.items():
        if challenge.spec.datasets[name].reference and _regrouped_truth(pinned.content) not in (None, pinned.truth):
            yield f"datasets.{name}: images that share a reference would be one group, so that intervals are honest."
    for track in dict.fromkeys(phase.track for phase in phases if phase.plan.track.names_classes):
        if len({tuple(phase.plan.classes) for phase in phases if phase.track == track}) > 1:
            yield f"tracks.{track} would have one list of classes, so that a number means the same in every phase."


def _shown(value: object) -> object:
    return "what its .cfg says" if value is None else value


def judge_settings(db: Session, challenge: Challenge) -> dict[str, dict[str, Any]]:
    """Return the settings that each judge took from an earlier default."""
    return {
        name: settings
        for name, judge in challenge.spec.judges.items()
        if (settings := judge.at_earlier_default)
        and db.get_one(Source, challenge.sources[f"judges.{name}"]).format_version == 1
    }


def as_published(published: Plan, wanted: Plan) -> Plan:
    """Return the plan for a revealed phase. Neither a correction nor a new limit changes its board.

    A change that the organizers make to its scoring does, and then brings the corrections with it.
    """
    if wanted.dataset.images != published.dataset.images:
        return wanted
    wanted = wanted.changed(track=wanted.track.model_copy(update=published.track.checked_limits))
    kept = wanted.changed(
        versions=published.versions,
        dataset=_dataset_as_published(published.dataset, wanted.dataset),
        judges={name: _judge_as_published(published.judges.get(name), own) for name, own in wanted.judges.items()},
    )
    return kept if kept.board_key == published.board_key else wanted


def _dataset_as_published(old: PinnedDataset, new: PinnedDataset) -> PinnedDataset:
    corrected = old.truth != new.truth and _regrouped_truth(old.content) == new.truth
    return old.model_copy(update={"release": new.release}) if corrected else new


def _judge_as_published(old: PinnedJudge | None, new: PinnedJudge) -> PinnedJudge:
    same = old and old.files == new.files and old.spec.with_todays_defaults() == new.spec.with_todays_defaults()
    return old if old and same and new.spec.at_earlier_default.keys() <= old.spec.at_earlier_default.keys() else new


@lru_cache(maxsize=256)
def _regrouped_truth(content: str) -> str | None:
    """Return the hash that a stored dataset's truth would have with today's groups, if it has references."""
    dataset = sources.dataset(content)
    if not dataset.references:
        return None
    truth = replace(dataset.truth, items=join_by_reference(dataset.truth.items, dataset.references))
    return sources.truth_hash(replace(dataset, truth=truth))
