"""What a revision would do that its list of changes does not make plain."""

from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.challenges import service as challenges
from sequester.challenges.models import Challenge
from sequester.challenges.plan import Plan
from sequester.revisions.models import Revision
from sequester.spec import changes
from sequester.spec.challenge import ChallengeSpec
from sequester.teams.roles import Viewer


def consequences(
    db: Session, challenge: Challenge, spec: ChallengeSpec, wanted: Mapping[tuple[str, str], Plan]
) -> Iterator[str]:
    for (shown, one), (kept, other) in permutations(wanted.items(), 2):
        alike = one.dataset.images == other.dataset.images
        if alike and other.split and one.split != other.split and spec.is_live(spec.find(*shown)[1]):
            yield f"{'/'.join(shown)} is live on the images of {'/'.join(kept)}, so it hints at that private part."
    for phase in challenges.phases(db, challenge):
        if (plan := wanted.get((phase.track, phase.name))) is None:
            continue
        name, old, new = phase.short_path, phase.plan.dataset, plan.dataset
        if phase.sealed and spec.is_live(spec.find(phase.track, phase.name)[1]):
            yield f'{name} is sealed, and this makes its scores public. To keep it sealed, set results = "sealed".'
        if old.release == "nothing" != new.release and old.images == new.images:
            yield f"The images of {name} are secret, and this lets teams download them and read their runs' logs."
        if old.release == "images" and new.release == "everything" and old.images == new.images:
            yield f"The labels of {name} are secret, and this lets teams download them."
        if phase.plan.split and plan.split != phase.plan.split and not phase.revealed_at:
            yield f"{name} has a private part, and this changes it. Scores may tell of groups that were private."
        if not phase.revealed_at and (named := set(phase.plan.track.secret_judges) & set(plan.public.judges)):
            yield f"This tells teams of the secret judges of {name}: {', '.join(sorted(named))}."
        if old.images != new.images:
            yield f"{name} gets other images. Its containers run again, and its prediction files leave the board."
            if phase.revealed_at:
                yield f"{name} is no longer revealed, and takes submissions again unless it has closed."


def undone(db: Session, viewer: Viewer, current: Mapping[str, Any], proposed: list[changes.Change]) -> list[str]:
    """The changes that only go back to what the organizer's file said before others changed the challenge."""
    from_files = select(Revision.outline).filter_by(challenge_id=viewer.challenge.id, status="applied", base_id=None)
    own_first = (Revision.author_id == viewer.user.id).desc()
    known = db.scalar(from_files.order_by(own_first, Revision.id.desc()).limit(1))
    backwards = list(changes.changes(current, known)) if known else []
    return [str(change) for change in proposed if change in backwards]
