"""The [tracks.NAME] tables and their phases."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import ByteSize, Field, model_validator

from sequester.spec.base import Slug, Spec, Title, suggest
from sequester.spec.baselines import IDENTITY
from sequester.spec.metrics import BUILT_IN_JUDGES, RATING, UNWEIGHTED_RATING, task_of
from sequester.spec.protocols import PROTOCOLS
from sequester.spec.units import Bytes, Moment, Seconds

Count = Annotated[int, Field(ge=1, le=1_000_000)]


class PhaseSpec(Spec):
    dataset: str
    opens: Moment | None = None
    closes: Moment | None = None
    results: Literal["sealed", "live"] | None = None
    private_share: Annotated[float, Field(gt=0, lt=1)] | None = None  # of the groups, scored for the reveal alone
    requires: str | None = None  # a phase of this track in which the team must have been scored
    submissions_per_day: Count = 5
    submissions_total: Count | None = None
    max_failures: Count = 10  # on secret images, where each one leaks its class

    @model_validator(mode="after")
    def _opens_first(self) -> Self:
        if self.opens and self.closes and self.closes <= self.opens:
            raise ValueError(f"it closes ({self.closes}) before it opens ({self.opens})")
        return self


class TrackSpec(Spec):
    protocol: str
    title: Title | None = None
    outputs: Literal["images", "boxes"]
    sequences: bool = False
    sample: str | None = None

    judges: list[str] = []
    analysis_judges: list[str] = []
    secret_judges: list[str] = []  # for analysis too, but only organizers know of them before the reveal
    metrics: Annotated[list[str], Field(min_length=1)]
    analysis_metrics: list[str] = []
    min_crop: Count = 224
    baselines: list[str] = []
    baseline_judges: list[str] = []

    rule: Literal["ordered", "points"] = "ordered"
    must_beat_baseline: bool = True
    points_per: Literal["team", "algorithm"] = "team"
    decimals: Annotated[int, Field(ge=0, le=8)] = 4
    max_algorithms: Count = 3

    time_limit: Seconds = 3600
    memory: Bytes = ByteSize(8 << 30)
    cpus: Annotated[float, Field(ge=0.1, le=1024)] = 2
    gpu: bool = False
    max_scale: Annotated[float, Field(ge=1, le=16)] = 4
    max_detections: Count = 10_000  # in one image
    max_output: Bytes | None = None  # by default, from the size of the inputs

    phases: dict[Slug, PhaseSpec] = {}

    @property
    def all_metrics(self) -> list[str]:
        named = self.metrics + self.analysis_metrics
        beside = {RATING: [RATING, UNWEIGHTED_RATING]}
        return list(dict.fromkeys(each for metric in named for each in beside.get(metric, [metric])))

    @property
    def model_judges(self) -> list[str]:
        """The models that look at images: every entry's on an enhancer track, the baselines' on a detector track."""
        return self.judges + self.unranked_judges if self.outputs == "images" else self.baseline_judges

    @property
    def unranked_judges(self) -> list[str]:
        return self.analysis_judges + self.secret_judges

    @property
    def public(self) -> Self:
        """As teams know it before the reveal."""
        return self.model_copy(update={"secret_judges": []})

    @property
    def all_judges(self) -> list[str]:
        return self.model_judges + [judge for judge in BUILT_IN_JUDGES if self.metrics_for(judge)]

    def metrics_for(self, task: str) -> list[str]:
        return [metric for metric in self.all_metrics if task_of(metric) == task]

    @property
    def all_baselines(self) -> list[str]:
        judged = self.outputs == "images" or self.baseline_judges
        return list(dict.fromkeys([IDENTITY, *self.baselines])) if judged else []

    @property
    def checked_limits(self) -> dict[str, Any]:
        """The limits that a finished run can be held to."""
        return self.model_dump(include={"time_limit", "max_scale", "max_detections"})

    @property
    def baselines_to_beat(self) -> list[str]:
        """The built-in baselines without which no point can be given."""
        if self.rule != "points" or not self.must_beat_baseline:
            return []
        return [IDENTITY] if self.outputs == "images" else self.all_baselines

    @classmethod
    def defaults_for(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        return PROTOCOLS.get(str(table.get("protocol")), {})

    @model_validator(mode="before")
    @classmethod
    def _protocol_is_known(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        protocol = table.get("protocol")
        if not isinstance(protocol, str) or protocol not in PROTOCOLS:
            found = "is missing" if protocol is None else f"{protocol!r} is unknown"
            raise ValueError(f"protocol {found}. {suggest(str(protocol), PROTOCOLS)}")
        return table
