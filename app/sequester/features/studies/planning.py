"""From a phase and a design to the entries, the pairs and their cost."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from sqlalchemy.orm import Session

from sequester.errors import Conflict
from sequester.features.challenges.models import Phase
from sequester.features.challenges.sources import service as sources
from sequester.features.studies.models import Pair
from sequester.features.studies.schemas import Design, RatedEntry, StudyCost
from sequester.features.submissions import progress
from sequester.features.submissions.entries import entries_of
from sequester.infra.blobs import store
from sequester.values import StoredImage, Truth

LONGEST_SIDE = 2048


def entries(db: Session, phase: Phase) -> list[tuple[RatedEntry, str | None]]:
    """Return the phase's entries, each with the blob of its outputs, or None if those were deleted."""
    if not phase.plan.track.rated:
        raise Conflict(f'{phase.path} has no metric "rating". Give its track the protocol ug2-2018-inspection.')
    found = []
    for submission in entries_of(db, phase):
        run = progress.run_of(db, submission, phase.plan.run_key)
        if run and run.outputs_hash:
            team, untouched = submission.team and submission.team.name, run.unchanged == 1
            entry = RatedEntry(team=team, name=submission.name, outputs_hash=run.outputs_hash, untouched=untouched)
            found.append((entry, run.outputs))
    return found


def estimate(db: Session, phase: Phase, design: Design) -> StudyCost:
    algorithms = len({entry.outputs_hash for entry, _ in entries(db, phase) if not entry.untouched})
    items = min(design.items, len(sources.dataset(phase.plan.dataset.content).truth.scenes))
    ratings, per_sitting = algorithms * items * design.ratings_per_pair, min(design.pairs_per_sitting, items)
    sittings = math.ceil(ratings / max(per_sitting, 1))
    return StudyCost(
        algorithms=algorithms,
        items=items,
        ratings=ratings,
        pairs_per_sitting=per_sitting,
        sittings=sittings,
        fewest_raters=design.ratings_per_pair,
        cost=round(sittings * design.pay, 2),
        warning=f"Raters will see {items} test images of {phase.path}, and every algorithm's output for them. "
        "Anyone with a link can keep copies, so treat those images as public afterwards.",
    )


def pairs(phase: Phase, design: Design, outputs: dict[str, str]) -> list[Pair]:
    """Make each item's pairs, and one check pair. `outputs` holds each run's blob by its hash."""
    dataset = sources.dataset(phase.plan.dataset.content)
    runs = {key: store().load(blob, list[StoredImage]) for key, blob in outputs.items()}
    made = []
    for item in _spread(dataset.truth)[: design.items]:
        original = dataset.pictures[item]
        width, height = _shown_size(original, [run[item] for run in runs.values()])
        shared = {"item": item, "item_name": dataset.truth.items[item].name, "original": original.blob}
        sides = [(None, None), *((key, run[item].blob) for key, run in runs.items())]
        made += [Pair(**shared, outputs_hash=key, output=blob, width=width, height=height) for key, blob in sides]
    return made


def _spread(truth: Truth) -> list[int]:
    """Return the items in random order, alternating between collections, and between the groups in each."""
    places: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at in random.SystemRandom().sample(scenes := truth.scenes, len(scenes)):
        places[truth.items[at].collection][truth.items[at].group].append(at)
    return list(_interleave(_interleave(groups.values()) for groups in places.values()))


def _interleave(lists: Iterable[Iterable[int]]) -> Iterator[int]:
    return (at for at in chain.from_iterable(zip_longest(*lists)) if at is not None)


def _shown_size(original: StoredImage, outputs: list[StoredImage]) -> tuple[int, int]:
    """Return the largest output's size, so that an enlargement keeps its detail and the size reveals no team."""
    scale = max(max(each.width / original.width, each.height / original.height) for each in [original, *outputs])
    scale = min(scale, LONGEST_SIDE / max(original.width, original.height))
    return max(round(original.width * scale), 1), max(round(original.height * scale), 1)
