"""The [judges.NAME] tables. Each task has its own class for each kind of model that it can use."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, JsonValue, SerializeAsAny, model_validator

from sequester.plugins.tasks import tasks
from sequester.spec.base import SourceSpec, one_of, suggest

Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Side = Annotated[int, Field(ge=32, le=4096, strict=True)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Level = Annotated[float, Field(ge=0, le=255)]
Spread = Annotated[float, Field(gt=0, le=256)]
Resize: TypeAlias = Literal["stretch", "letterbox"]


class JudgeSpec(SourceSpec):
    hashed = "kind aliases"
    not_hashed = "task"  # a class whose tables must name their task lists it in `hashed`
    loader: ClassVar[str]  # the module whose `load(spec, runtime)` gives its `Model`. Only workers import it
    only_on_cpu: ClassVar[bool] = False

    kind: str
    task: str
    aliases: dict[Name, Name] = Field(default_factory=dict)  # the judge's name for a class -> the dataset's

    @property
    def earlier_defaults(self) -> dict[str, Any]:
        """Return the format version 1 defaults that were corrected. Stored judges and commitments still hold them."""
        return {}

    @property
    def at_earlier_default(self) -> dict[str, Any]:
        return {key: value for key, value in self.earlier_defaults.items() if getattr(self, key) == value}

    def with_todays_defaults(self) -> Self:
        return self.model_validate(self.model_dump(exclude=set(self.at_earlier_default)))


class HubSpec(JudgeSpec):
    """A model whose files may come from the Hugging Face hub."""

    hashed = f"{JudgeSpec.hashed} model revision config weights"

    model: Name | None = None
    revision: Name | None = None
    config: Path | None = None
    weights: Path | None = None

    @property
    def repository(self) -> str | None:
        """Return the hub repository of the files that the table does not name."""
        return self.model


class TransformersSpec(HubSpec):
    hashed = f"{HubSpec.hashed} preprocessor input_size"

    kind: Literal["transformers"]
    preprocessor: Path | None = None
    input_size: Side | None = None

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.model and not (self.config and self.preprocessor and self.weights):
            raise ValueError(
                'Name a hub model, as in model = "facebook/detr-resnet-50", '
                "or give the files `config`, `preprocessor` and `weights`"
            )
        return self


class OnnxSpec(JudgeSpec):
    """An ONNX model. The file does not say what its input means, and a guess would silently give wrong scores."""

    hashed = f"{JudgeSpec.hashed} task weights channels pixel_max mean std layout input_size"
    only_on_cpu = True

    kind: Literal["onnx"]
    weights: Path
    channels: Literal["rgb", "bgr"]
    pixel_max: Literal[1, 255]
    mean: tuple[Level, Level, Level] = (0, 0, 0)
    std: tuple[Spread, Spread, Spread] = (1, 1, 1)
    layout: Literal["nchw", "nhwc"] = "nchw"
    input_size: Side | tuple[Side, Side] | None = None

    @model_validator(mode="after")
    def _units_agree(self) -> Self:
        too_large = max(*self.mean, *self.std) > self.pixel_max == 1
        too_small = self.pixel_max == 255 and (0 < max(self.mean) < 1 or max(self.std) < 1)
        if too_large or too_small:
            raise ValueError(
                f"`mean` and `std` are not on the scale of pixel_max = {self.pixel_max}. "
                "Write pixel_max = 1 with a mean such as 0.485, or pixel_max = 255 with one such as 123.68"
            )
        return self


class PluginSpec(JudgeSpec):
    hashed = f"{JudgeSpec.hashed} plugin task config weights class_names options"
    loader = "sequester_worker.judges.plugin"

    kind: Literal["plugin"]
    plugin: Name
    task: Annotated[str, one_of(lambda: [name for name, task in tasks().items() if task.models])]
    config: Path | None = None
    weights: Path | None = None
    class_names: Path | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict)


def judge_kinds() -> list[str]:
    return [*dict.fromkeys(kind for task in tasks().values() for kind in task.models), "plugin"]


def judge_class(table: Any) -> type[JudgeSpec]:
    """Return the class for a table that may not be valid yet, by its `kind` and its `task`."""
    if not isinstance(table, dict) or "kind" not in table:
        raise ValueError("the key 'kind' is required")
    if (kind := str(table["kind"])) == "plugin":
        return PluginSpec
    by_task = {name: task.models[kind] for name, task in tasks().items() if kind in task.models}
    if not by_task:
        raise ValueError(f"there is no kind {kind!r}. {suggest(kind, judge_kinds())}")
    if "task" not in table:
        return min(by_task.values(), key=lambda each: each.model_fields["task"].is_required())
    if (task := str(table["task"])) not in by_task:
        raise ValueError(f"the kind {kind!r} cannot do the task {task!r}. {suggest(task, by_task)}")
    return by_task[task]


def parse_judge(table: Any) -> JudgeSpec:
    return table if isinstance(table, JudgeSpec) else judge_class(table).model_validate(table)


AnyJudge = Annotated[SerializeAsAny[JudgeSpec], BeforeValidator(parse_judge, dict[str, Any])]
