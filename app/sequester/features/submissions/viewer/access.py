"""What of a run may be shown, and under which names."""

from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy.orm import Session

from sequester.errors import Conflict, Forbidden, NotFound
from sequester.features.accounts.models import User
from sequester.features.challenges.models import Challenge
from sequester.features.challenges.plan import Plan
from sequester.features.challenges.sources import release
from sequester.features.challenges.sources import service as sources
from sequester.features.submissions import progress, visibility
from sequester.features.submissions.models import Run, Submission
from sequester.features.teams import terms
from sequester.features.teams.roles import Caller
from sequester.spec.datasets import Release
from sequester.values import Dataset


@dataclass(frozen=True)
class Names:
    """Frames are numbered in the order of the names that are shown, as the dataset's own order may tell of labels."""

    items: list[int]
    names: list[str]


@dataclass(frozen=True)
class Shown:
    caller: Caller
    submission: Submission
    run: Run
    plan: Plan
    dataset: Dataset
    frames: Names
    truth: bool
    evidence: bool  # frame by frame it adds up to the score, and it tells where the truth is

    @property
    def judged(self) -> bool:
        """Whether the run wrote images for judges, and not results of its own."""
        return self.plan.track.judged or self.submission.built_in

    def item(self, number: int) -> int:
        if number >= len(self.frames.items):
            raise NotFound(f"There is no frame {number}. They are numbered 0 to {len(self.frames.items) - 1}.")
        return self.frames.items[number]


def shown(db: Session, user: User | None, submission_id: int) -> Shown:
    caller, submission = visibility.find(db, user, submission_id)
    phase = submission.phase
    allowed = visibility.permissions(caller, phase, submission.team_id)
    plan = allowed.plan
    if not allowed.logs:
        raise Forbidden("This phase's images are not released, so only its organizers can look at outputs.")
    terms.require(db, caller)
    run = progress.run_of(db, submission, plan.run_key)
    if run is None or run.failure:
        raise Conflict(f"Submission {submission.id} has not completed a run on this phase's images. See its status.")
    released: Release = "everything" if caller.organizes else plan.dataset.release
    frames = _names(plan.dataset.content, phase.challenge.secret, released)
    truth = released == "everything"
    dataset = sources.dataset(plan.dataset.content)
    return Shown(caller, submission, run, plan, dataset, frames, truth, truth and allowed.details)


@lru_cache(maxsize=4)
def _names(content: str, secret: str, released: Release) -> Names:
    dataset = sources.dataset(content)
    names, items = release.names(Challenge(secret=secret), dataset, released), dataset.truth.items
    own = released == "everything"  # original names need not sort by frame
    keys = [(i.sequence, i.frame) if own and i.sequence else (name, 0) for name, i in zip(names, items, strict=True)]
    order = sorted(range(len(items)), key=keys.__getitem__)
    return Names(order, [names[at] for at in order])
