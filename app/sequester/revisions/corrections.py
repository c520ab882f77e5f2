"""Stored settings and datasets keep their meaning. Where a default has been corrected, a revision is offered."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sqlalchemy.orm import Session

from sequester.challenges import service as challenges
from sequester.challenges.models import Challenge
from sequester.challenges.plan import PinnedDataset, PinnedJudge, Plan
from sequester.formats.grouping import join_by_reference
from sequester.sources import service as sources
from sequester.sources.models import Source
from sequester.spec.earlier_defaults import at_earlier_default, with_todays_defaults


def offered(db: Session, challenge: Challenge) -> Iterator[str]:
    """Say what a revision with today's defaults would correct in the phases that are not revealed."""
    phases = [phase for phase in challenges.phases(db, challenge) if not phase.revealed_at]
    for name, settings in judge_settings(db, challenge).items():
        if any(name in phase.plan.judges for phase in phases):
            today = with_todays_defaults(challenge.spec.judges[name])
            moves = [f"{key} from {value} to {_shown(getattr(today, key))}" for key, value in settings.items()]
            yield f"judges.{name} would score as its own tool does: {', '.join(moves)}."
    for name, pinned in {phase.spec.dataset: phase.plan.dataset for phase in phases}.items():
        if challenge.spec.datasets[name].reference and _regrouped_truth(pinned.content) not in (None, pinned.truth):
            yield f"datasets.{name}: images that share a reference would be one group, so that intervals are honest."
    for track in dict.fromkeys(phase.track for phase in phases if phase.plan.track.outputs == "boxes"):
        if len({tuple(phase.plan.classes) for phase in phases if phase.track == track}) > 1:
            yield f"tracks.{track} would have one list of classes, so that a number means the same in every phase."


def _shown(value: object) -> object:
    return "what its .cfg says" if value is None else value


def judge_settings(db: Session, challenge: Challenge) -> dict[str, dict[str, Any]]:
    """Return the settings that each judge took from an earlier default."""
    return {
        name: settings
        for name, judge in challenge.spec.judges.items()
        if (settings := at_earlier_default(judge))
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
    same = old and old.files == new.files and with_todays_defaults(old.spec) == with_todays_defaults(new.spec)
    return old if old and same and at_earlier_default(new.spec).keys() <= at_earlier_default(old.spec).keys() else new


@lru_cache(maxsize=256)
def _regrouped_truth(content: str) -> str | None:
    """Return the hash that a stored dataset's truth would have with today's groups, if it has references."""
    dataset = sources.dataset(content)
    if not dataset.references:
        return None
    truth = replace(dataset.truth, items=join_by_reference(dataset.truth.items, dataset.references))
    return sources.truth_hash(replace(dataset, truth=truth))
