"""A metric turns evidence and truth into values."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any, NamedTuple

from sequester.errors import Refusal
from sequester.plugins.loading import load
from sequester.plugins.tasks import tasks
from sequester.values import Floats, Pixels, Truth

if TYPE_CHECKING:
    from sequester.stats.estimates import Scorer


class Reference(NamedTuple):
    """A plain second implementation, for `verify`. It takes evidence, truth and the items that count."""

    method: str
    value: Callable[[Any, Truth, Collection[int]], float | None]


class Sweep(NamedTuple):
    """A metric's place in a family that differs by one setting, which a report plots as a line."""

    family: str
    setting: str
    at: float


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A metric needs one of `measure`, `compare` and `scorer`. docs/plugins.md describes each field."""

    name: str
    task: str
    version: int = 1  # raise it with any change that can move a value
    lower_is_better: bool = False
    measure: Callable[[Any, Truth, Floats], Floats] | None = None
    compare: Callable[[Pixels, Pixels], float] | None = None
    scorer: Callable[[Any, Truth, Sequence[str]], "Scorer"] | None = None
    reference: Reference | None = None
    beside: tuple[str, ...] = ()
    leads: bool = False
    sweep: Sweep | None = None
    item_title: str | None = None


@lru_cache(maxsize=1024)
def metric_named(name: str) -> Metric:
    """Return a task's metric, or else an installed one. A name has one spelling, since it is the key of cells."""
    for task in tasks().values():
        if found := next((each for each in task.metrics if each.name == name), None) or task.parse_metric(name):
            return found
    installed = entry_points(group="sequester.metrics")
    if name in installed.names:
        return _installed(installed[name])
    known = [*(metric.name for task in tasks().values() for metric in task.metrics), *sorted(installed.names)]
    typed = name.strip().lower().replace(",", ".")
    advice = [task.metric_advice(typed) for task in tasks().values()]
    advice += [f"Did you mean {close!r}?" for close in get_close_matches(typed, known, n=1)]
    choices = f"The metrics are {', '.join(known)}."
    raise Refusal(f"There is no metric {name!r}. {next(filter(None, advice), choices)}")


def lead_metric(names: Sequence[str]) -> str:
    """Choose, among the metrics of one task, the one that the viewer and the figures show."""
    return max(names, key=lambda name: metric_named(name).leads)


def _installed(point: EntryPoint) -> Metric:
    offered, source = load(point), f"The metric {point.name!r} ({point.value})"
    known = {name: task for task in tasks().values() for name in (task.name, task.judge) if name}
    if (task := known.get(getattr(offered, "task", ""))) is None:
        raise Refusal(f"{source} must have a `task`, one of {', '.join(known)}.")
    function = "compare" if task.full_reference else "measure"
    if not callable(getattr(offered, function, None)):
        raise Refusal(f"{source} is a {task.name} metric, so it must have a function `{function}`.")
    if type(version := getattr(offered, "version", 1)) is not int or version < 1:
        raise Refusal(f"{source} has the `version` {version!r}. Give it a whole number, from 1.")
    own = {function: getattr(offered, function), "lower_is_better": bool(getattr(offered, "lower_is_better", False))}
    return Metric(name=point.name, task=task.name, version=version, **own)
