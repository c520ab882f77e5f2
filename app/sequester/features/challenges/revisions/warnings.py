"""What a revision would do that its list of changes does not make plain."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge, Phase
from sequester.features.challenges.plan import Plan
from sequester.features.challenges.revisions.models import Revision
from sequester.features.challenges.sources import service as sources
from sequester.features.teams.roles import Caller
from sequester.spec import changes
from sequester.spec.challenge import ChallengeSpec
from sequester.spec.classes import renumbered

UNCHECKED = ("memory", "cpus", "gpu", "max_output")  # the limits that a finished run cannot be held to


def consequences(
    db: Session, challenge: Challenge, spec: ChallengeSpec, wanted: Mapping[tuple[str, str], Plan]
) -> Iterator[str]:
    for phase in challenges.phases(db, challenge):
        if plan := wanted.get((phase.track, phase.name)):
            yield from _exposed(phase, plan, live=spec.is_live(spec.find(phase.track, phase.name)[1]))
            yield from _for_entries(phase, plan)


def _exposed(phase: Phase, plan: Plan, *, live: bool) -> Iterator[str]:
    name, old, new = phase.short_path, phase.plan.dataset, plan.dataset
    if phase.sealed and live:
        yield f'{name} is sealed, and this makes its scores public. To keep it sealed, set results = "sealed".'
    if old.release == "nothing" != new.release and challenges.share_images(phase.plan, plan):
        yield f"The images of {name} are secret, and this lets teams download them and read their runs' logs."
    if old.release == "images" and new.release == "everything" and challenges.share_images(phase.plan, plan):
        yield f"The labels of {name} are secret, and this lets teams download them."
    if phase.revealed_at:
        return
    if phase.plan.split and (plan.split != phase.plan.split or _moves_items(phase.plan, plan)):
        yield f"{name} has a private part, and this changes it. Scores may tell of groups that were private."
    if named := set(phase.plan.track.secret_judges) & set(plan.public.judges):
        yield f"This tells teams of the secret judges of {name}: {', '.join(sorted(named))}."


def _moves_items(old: Plan, new: Plan) -> bool:
    """Tell whether the same images, grouped in another way, give another private part."""
    if old.dataset.truth == new.dataset.truth or old.dataset.images != new.dataset.images:
        return False
    before, after = (plan.scored_items(sources.dataset(plan.dataset.content).truth) for plan in (old, new))
    return before != after


def _for_entries(phase: Phase, plan: Plan) -> Iterator[str]:
    name, old = phase.short_path, phase.plan
    if plan.track.names_classes and (moved := renumbered(old.classes, plan.classes, plan.track)):
        yield f"The classes of {name} get other numbers: {moved}. Tell the teams. Entries keep their scores."
    if old.dataset.images != plan.dataset.images:
        yield f"{name} gets other images. Its containers run again, and its prediction files leave the board."
        if phase.revealed_at:
            yield f"{name} is no longer revealed, and takes submissions again unless it has closed."
    elif phase.revealed_at:
        if old.board_key != plan.board_key:
            yield f"{name} is revealed, and this computes its published board again."
    elif lowered := [key for key in UNCHECKED if _limit(plan, key) < _limit(old, key)]:
        yield f"Entries of {name} that ran with more {' and '.join(lowered)} stay on the board."


def _limit(plan: Plan, key: str) -> float:
    value: float | None = getattr(plan.track, key)
    return math.inf if value is None else value


def undone(db: Session, caller: Caller, current: Mapping[str, Any], proposed: list[changes.Change]) -> list[str]:
    """Return the changes that only go back to what the organizer's file said before others made changes."""
    from_files = select(Revision.outline).filter_by(challenge_id=caller.challenge.id, status="applied", base_id=None)
    own_first = (Revision.author_id == caller.user.id).desc()
    known = db.scalar(from_files.order_by(own_first, Revision.id.desc()).limit(1))
    backwards = list(changes.changes(current, known)) if known else []
    return [str(change) for change in proposed if change in backwards]
