"""A plan is all that decides a phase's scores, with every file pinned by hash. Workers need nothing else."""

from functools import cached_property
from typing import Any

from pydantic import BaseModel

from sequester.plugins.tasks import Task
from sequester.spec import versions
from sequester.spec.datasets import Release
from sequester.spec.judges import AnyJudge, JudgeSpec
from sequester.spec.tracks import TrackSpec
from sequester.stats.split import Part, split
from sequester.storage.packing import fingerprint
from sequester.values import Truth


class PinnedDataset(BaseModel, frozen=True):
    content: str  # the blob of its `Dataset`
    images: str  # hashes what a container sees
    truth: str  # hashes the rest
    references: str  # hashes the clean images alone
    items: int
    classes: list[str]
    release: Release


class PinnedJudge(BaseModel, frozen=True):
    spec: AnyJudge
    key: str
    files: dict[str, str]


class Split(BaseModel, frozen=True):
    private_share: float
    seed: str
    part: Part = "private"


class Plan(BaseModel, frozen=True):
    track: TrackSpec
    dataset: PinnedDataset
    sample: PinnedDataset | None
    judges: dict[str, PinnedJudge]
    ratings: str | None = None  # once a study has closed, the blob of its evidence by the hash of the outputs
    split: Split | None = None
    classes: list[str]  # that an entry may name, in the order of their numbers
    versions: dict[str, int] = {}  # of the methods that score it

    @property
    def outdated(self) -> list[str]:
        """Return the methods that have been corrected since the plan was made."""
        return versions.newer(versions.of_track(self.track), than=self.versions)

    def changed(self, **fields: Any) -> "Plan":
        """Return a copy with other fields. `model_copy` would carry the cached keys along."""
        return Plan(**dict(self) | fields)

    @property
    def part(self) -> Part | None:
        return self.split.part if self.split else None

    @property
    def withholds(self) -> bool:
        return bool(self.split or self.track.secret_judges)

    @cached_property
    def public(self) -> "Plan":
        """Return the plan as teams may know it before the reveal. It has its own scores and board."""
        return self.changed(
            track=self.track.public,
            judges={name: judge for name, judge in self.judges.items() if name not in self.track.secret_judges},
            split=self.split and self.split.model_copy(update={"part": "public"}),
        )

    @property
    def scored_as(self) -> list["Plan"]:
        return [self, self.public] if self.withholds else [self]

    def scored_items(self, truth: Truth) -> set[int] | None:
        """Return the items of the plan's part, or None if all items are scored."""
        return split(truth, self.split.private_share, self.split.seed)[self.split.part] if self.split else None

    @cached_property
    def run_key(self) -> str:
        """Return the key of a run. It ignores judges and labels, so a change to them runs no container again."""
        return fingerprint(self.dataset.images, self.track.outputs, self.track.sequences)

    def sample_key(self, *submitted: object) -> str:
        """Return the key of the sample run of an image and command, so that a pass is remembered."""
        contract = self.track.model_dump(include={"outputs", "sequences", "max_scale", "gpu"})
        return fingerprint(self.sample and self.sample.images, self.classes, contract, submitted)

    @cached_property
    def models(self) -> dict[str, JudgeSpec]:
        return {name: judge.spec for name, judge in self.judges.items()}

    def task_of(self, judge: str | None) -> Task:
        return self.track.task_of(judge, self.models)

    def evidence_key(self, judge: str | None, outputs: str) -> str:
        task, data = self.task_of(judge), self.dataset
        if task.by_people:
            return fingerprint(outputs, self.ratings)
        metrics = self.track.metrics_for(task.name)
        known = dict(self.track) | {"truth": data.truth, "references": data.references, "metrics": metrics}
        given = [known[name] for name in task.depends_on]
        if pinned := self.judges.get(judge or ""):
            used = versions.in_key(self.versions, ["judges"])
            return fingerprint(outputs, data.images, pinned.key, given or None, *used)
        used = versions.in_key(self.versions, [*map(versions.name_of, metrics)])
        return fingerprint(outputs, judge or task.name, *given, *used)

    @cached_property
    def score_key(self) -> str:
        """Return the key of a score. A board shows the scores of one key only, so it never mixes versions."""
        judges = {name: (judge.key, judge.spec.aliases) for name, judge in self.judges.items()}
        track, split = self.track, self.split and self.split.model_dump(include={"private_share", "seed", "part"})
        scoring = track.all_metrics, track.min_crop, track.rule, track.secret_judges, split
        # Entries are held to the limits from version 2 of the ranking on.
        later = [*used, track.checked_limits] if (used := versions.in_key(self.versions)) else []
        return fingerprint(self.run_key, self.dataset.truth, judges, self.ratings, *scoring, *later)

    @property
    def board_key(self) -> str:
        """Return a hash of everything that can change a board's rows."""
        ranking = {"metrics", "judges", "baseline_judges", "decimals", "must_beat_baseline", "points_per"}
        return fingerprint(self.score_key, self.track.model_dump(include=ranking))
