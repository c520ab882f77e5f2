"""The [tracks.NAME] tables and their phases."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, cast

from pydantic import ByteSize, Field, model_validator

from sequester.plugins.metrics import metric_named
from sequester.plugins.outputs import JUDGED, OutputKind, output_kinds
from sequester.plugins.tasks import Task, built_in_judges, protocols, task_of_outputs, tasks
from sequester.spec.base import HashedSpec, Slug, Title, one_of, suggest
from sequester.spec.baselines import IDENTITY
from sequester.spec.judges import JudgeSpec
from sequester.spec.units import Bytes, Moment, Seconds

Count = Annotated[int, Field(ge=1, le=1_000_000)]


class PhaseSpec(HashedSpec):
    hashed = "dataset opens closes results private_share requires submissions_per_day submissions_total max_failures"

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


class TrackSpec(HashedSpec):
    hashed = (
        "protocol outputs sequences sample judges analysis_judges secret_judges metrics analysis_metrics min_crop "
        "baselines baseline_judges rule must_beat_baseline points_per decimals max_algorithms time_limit memory cpus "
        "gpu max_scale max_detections max_output"
    )
    not_hashed = "title phases"

    protocol: str
    title: Title | None = None
    outputs: Annotated[str, one_of(output_kinds)]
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
    def judged(self) -> bool:
        """Return whether judges look at the entries' outputs. If not, the outputs are themselves the results."""
        return task_of_outputs(self.outputs) is None

    @property
    def names_classes(self) -> bool:
        """Return whether entries name classes, so that teams must be given the list."""
        return self.output_kind().first_class is not None

    def output_kind(self, built_in: bool = False) -> OutputKind:
        """Return what an entry writes, or a built-in baseline."""
        return output_kinds()[JUDGED if built_in else self.outputs]

    def judges_of(self, built_in: bool = False) -> list[str | None]:
        """Return the judges of an entry, or of a built-in baseline. None is the one that passes results on."""
        return [*self.all_judges] if built_in or self.judged else [None]

    def task_of(self, judge: str | None, models: Mapping[str, JudgeSpec]) -> Task:
        if judge is not None and judge in models:
            return tasks()[models[judge].task]
        return built_in_judges().get(judge or "") or cast(Task, task_of_outputs(self.outputs))

    @property
    def all_metrics(self) -> list[str]:
        beside = {metric.name: metric.beside for task in tasks().values() for metric in task.metrics}
        named = self.metrics + self.analysis_metrics
        return list(dict.fromkeys(each for metric in named for each in (metric, *beside.get(metric, ()))))

    @property
    def model_judges(self) -> list[str]:
        """Return the models that look at images: every entry's on a judged track, and otherwise only the baselines'."""
        return self.judges + self.unranked_judges if self.judged else self.baseline_judges

    @property
    def unranked_judges(self) -> list[str]:
        return self.analysis_judges + self.secret_judges

    @property
    def public(self) -> Self:
        """Return the track as teams know it before the reveal."""
        return self.model_copy(update={"secret_judges": []})

    @property
    def all_judges(self) -> list[str]:
        built_in = (tasks()[metric_named(metric).task].judge for metric in self.all_metrics)
        return self.model_judges + list(dict.fromkeys(filter(None, built_in)))

    @property
    def rated(self) -> bool:
        return any(tasks()[metric_named(metric).task].by_people for metric in self.all_metrics)

    def metrics_for(self, task: str) -> list[str]:
        return [metric for metric in self.all_metrics if metric_named(metric).task == task]

    @property
    def all_baselines(self) -> list[str]:
        return list(dict.fromkeys([IDENTITY, *self.baselines])) if self.judged or self.baseline_judges else []

    @property
    def checked_limits(self) -> dict[str, Any]:
        """Return the limits that a finished run can be checked against."""
        return self.model_dump(include={"time_limit", "max_scale", "max_detections"})

    @property
    def baselines_to_beat(self) -> list[str]:
        """Return the built-in baselines without which no point can be given."""
        if self.rule != "points" or not self.must_beat_baseline:
            return []
        return [IDENTITY] if self.judged else self.all_baselines

    @classmethod
    def defaults_for(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        return protocols().get(str(table.get("protocol")), {})

    @model_validator(mode="before")
    @classmethod
    def _protocol_is_known(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        protocol = table.get("protocol")
        if not isinstance(protocol, str) or protocol not in protocols():
            found = "is missing" if protocol is None else f"{protocol!r} is unknown"
            raise ValueError(f"protocol {found}. {suggest(str(protocol), protocols())}")
        return table
