"""A task is a question that is asked of outputs, with its truth, its evidence and its metrics."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from sequester.plugins.loading import find_all
from sequester.values import Dataset, Drawing, Floats, StoredImage, Truth

if TYPE_CHECKING:
    from sequester.datasets.reading import Reading
    from sequester.plugins.metrics import Metric
    from sequester.spec.datasets import DatasetSpec
    from sequester.spec.judges import JudgeSpec
    from sequester.spec.tracks import TrackSpec
    from sequester.storage.store import Store


@dataclass(frozen=True)
class Format:
    """A file format of a dataset's truth. docs/plugins.md describes each field."""

    read: Callable[["Reading"], Truth]
    keys: tuple[str, ...]  # the paths of its table, beyond `images`, `reference` and `table`
    used: Callable[["DatasetSpec", list[str]], Collection[str]] = lambda spec, paths: ()  # in the folder `truth`
    table: "type[DatasetSpec] | None" = None  # where it adds keys to the table
    numbers_its_classes: bool = False
    takes_empty: bool = False  # an image with no labels can be taken to show nothing
    by_video: bool = False  # its labels are for whole videos, each of which is a sequence


class View(NamedTuple):
    """The part of an image that a model is shown. The same view is judged only once."""

    image: StoredImage
    crop: tuple[int, int, int, int]  # left, top, right, bottom
    given: StoredImage | None = None  # whatever else the stored result depends on, such as the image's truth

    @classmethod
    def whole(cls, image: StoredImage, given: StoredImage | None = None) -> Self:
        return cls(image, (0, 0, image.width, image.height), given)


Keep = Callable[[View, Floats], bytes]  # checks a model's result, and returns the bytes to store


@dataclass(frozen=True)
class Examination:
    """What a task makes evidence from."""

    outputs: Any
    dataset: Dataset
    track: "TrackSpec"
    store: "Store"
    plain: bool = False  # use the plain reference code, for `verify`
    classes: Sequence[str] = ()  # those of the model
    run_model: Callable[[Sequence[View], Keep], list[bytes]] = lambda views, keep: []


@dataclass(frozen=True)
class Judged:
    """Stored evidence, as the viewer reads it. It can be hundreds of megabytes."""

    file: Path
    truth: Truth
    aliases: Mapping[str, str]


@dataclass(frozen=True)
class ScoreFiles:
    """What `sequester score` was given."""

    format: str
    truth: Path
    predictions: Path
    class_names: Path | None
    images: Path | None
    options: Mapping[str, list[str]]  # the task's own


@dataclass(frozen=True)
class Kit:
    """Files that `sequester new` writes."""

    help: str
    files: Path | Callable[[], Mapping[str, bytes]]
    next_step: str = "Its README.md says how to build and submit it."


@dataclass(frozen=True, kw_only=True)
class Task:
    """How one task gets its truth and its evidence, and shows them. docs/plugins.md describes each field."""

    name: str
    evidence: type
    metrics: Sequence["Metric"]
    parse_metric: Callable[[str], "Metric | None"] = lambda name: None
    metric_advice: Callable[[str], str | None] = lambda typed: None
    protocols: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    formats: Mapping[str, Format] = field(default_factory=dict)
    truth_key: str | None = None
    needs: str = ""
    truth_may_lack: bool = False

    outputs: str | None = None
    pass_on: Callable[[Examination], Any] | None = None
    judge: str | None = None
    models: Mapping[str, type["JudgeSpec"]] = field(default_factory=dict)
    models_name_classes: bool = True
    examine: Callable[[Examination], Any] | None = None
    depends_on: Sequence[str] = ("truth",)
    full_reference: bool = False
    by_people: bool = False

    rename: Callable[[Any, Mapping[str, str], Sequence[str]], Any] | None = None
    judged_items: Callable[[Any, Truth], Sequence[int]] = lambda evidence, truth: range(len(truth.items))
    item_worth: Callable[[str, Any, Truth, Collection[int]], float] = lambda metric, evidence, truth, items: 0

    item_values: Callable[[Judged, str], Floats] | None = None
    draw_truth: Callable[[Truth, int], Drawing | None] = lambda truth, item: None
    draw_evidence: Callable[[Judged, int], Drawing | None] = lambda judged, item: None

    score_files: Callable[[ScoreFiles], tuple[Any, Truth, list[str]]] | None = None
    score_options: Mapping[str, str] = field(default_factory=dict)
    kits: Mapping[str, Kit] = field(default_factory=dict)

    def has_truth_in(self, dataset: "DatasetSpec") -> bool:
        if self.truth_key:
            return getattr(dataset, self.truth_key) is not None
        return dataset.format in self.formats or not self.formats


@cache
def tasks() -> dict[str, Task]:
    return find_all("sequester.tasks", "TASK", Task)


def formats() -> dict[str, Format]:
    return {name: each for task in reversed(tasks().values()) for name, each in task.formats.items()}


def protocols() -> dict[str, Mapping[str, Any]]:
    """Return each protocol, which is a named set of defaults for a track."""
    return {name: each for task in reversed(tasks().values()) for name, each in task.protocols.items()}


def built_in_judges() -> dict[str, Task]:
    return {task.judge: task for task in tasks().values() if task.judge}


def task_of_outputs(kind: str) -> Task | None:
    """Return the task that these outputs answer by themselves, or None if judges must look at them."""
    return next((task for task in tasks().values() if task.outputs == kind), None)


def drawn_truth(truth: Truth, item: int) -> Drawing | None:
    return next(filter(None, (task.draw_truth(truth, item) for task in tasks().values())), None)
