"""A plan is all that decides a phase's scores, with every file pinned by hash. Workers need nothing else."""

from functools import cached_property

from pydantic import BaseModel

from sequester.packing import fingerprint
from sequester.scoring.split import Part, split
from sequester.spec.datasets import Release
from sequester.spec.judges import JudgeSpec
from sequester.spec.metrics import CHARTS, RATERS, REFERENCE
from sequester.spec.tracks import TrackSpec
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
    spec: JudgeSpec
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
    ratings: str | None = None  # once a study has closed, the blob of its `Ratings` by the hash of the outputs
    split: Split | None = None

    @property
    def part(self) -> Part | None:
        return self.split.part if self.split else None

    @property
    def withholds(self) -> bool:
        return bool(self.split or self.track.secret_judges)

    @cached_property
    def public(self) -> "Plan":
        """All that teams may know of it before the reveal. It has scores and a board of its own."""
        return Plan(
            track=self.track.public,
            dataset=self.dataset,
            sample=self.sample,
            judges={name: judge for name, judge in self.judges.items() if name not in self.track.secret_judges},
            ratings=self.ratings,
            split=self.split and self.split.model_copy(update={"part": "public"}),
        )

    @property
    def scored_as(self) -> list["Plan"]:
        return [self, self.public] if self.withholds else [self]

    def scored_items(self, truth: Truth) -> set[int] | None:
        """None stands for all."""
        return split(truth, self.split.private_share, self.split.seed)[self.split.part] if self.split else None

    @cached_property
    def run_key(self) -> str:
        """Outputs depend on the images alone, so neither a new judge nor a fixed label runs a container again."""
        return fingerprint(self.dataset.images, self.track.outputs, self.track.sequences)

    def sample_key(self, *submitted: object) -> str:
        """Names the sample run of an image and command, so that a pass is remembered."""
        contract = self.track.model_dump(include={"outputs", "sequences", "max_scale", "gpu"})
        return fingerprint(self.sample and self.sample.images, self.dataset.classes, contract, submitted)

    def evidence_key(self, judge: str, outputs: str) -> str:
        if judge == RATERS:
            return fingerprint(outputs, self.ratings)
        if judge == REFERENCE:
            return fingerprint(outputs, judge, self.dataset.references, self.track.metrics_for(REFERENCE))
        if judge == CHARTS:
            return fingerprint(outputs, judge, self.dataset.truth)
        pinned = self.judges[judge]
        crops = (self.dataset.truth, self.track.min_crop) if pinned.spec.task == "classification" else None
        return fingerprint(outputs, self.dataset.images, pinned.key, crops)

    @cached_property
    def score_key(self) -> str:
        """A board shows the scores of one key only, so it never mixes versions."""
        judges = {name: (judge.key, judge.spec.aliases) for name, judge in self.judges.items()}
        track = self.track
        scoring = track.all_metrics, track.min_crop, track.rule, track.secret_judges, self.split and dict(self.split)
        return fingerprint(self.run_key, self.dataset.truth, judges, self.ratings, *scoring)
