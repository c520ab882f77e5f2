"""The names of metrics, and the evidence that each one needs."""

import difflib
import re
from decimal import Decimal
from functools import cache
from typing import Any, Final, Literal, get_args

from sequester.errors import Refusal

OperatorTask = Literal["detection", "classification", "reference"]
Task = OperatorTask | Literal["raters", "charts"]
REFERENCE: Final = "reference"  # the judge that compares outputs with a dataset's clean images
RATERS: Final = "raters"
CHARTS: Final = "charts"
BUILT_IN_JUDGES = (REFERENCE, RATERS, CHARTS)  # each is named for its task
RATING, UNWEIGHTED_RATING = "rating", "unweighted-rating"
ENTRY_POINTS = "sequester.metrics"

_NAMED: dict[str, Task] = {
    "coco-ap": "detection",
    "lrap": "classification",
    "m1": "classification",
    "m2": "classification",
    "psnr": "reference",
    "ssim": "reference",
    RATING: "raters",
    UNWEIGHTED_RATING: "raters",
    "contrast": "charts",
    "resolution": "charts",
    "delta-e": "charts",
}


def task_of(metric: str) -> Task:
    """Refuses every spelling but one, since a metric's name is the key of its cells."""
    if metric in _NAMED:
        return _NAMED[metric]
    if threshold_of(metric) is not None:
        return "detection"
    task: Task = operator_metric(metric).task
    return task


def threshold_of(metric: str) -> float | None:
    """The T of `map@T`, or None for any other name."""
    return float(metric[4:]) if re.fullmatch(r"map@(1|0\.[0-9]{0,5}[1-9])", metric) else None


def is_built_in(metric: str) -> bool:
    return metric in _NAMED or threshold_of(metric) is not None


def lower_is_better(metric: str) -> bool:
    if is_built_in(metric):
        return metric == "delta-e"
    return bool(getattr(operator_metric(metric), "lower_is_better", False))


@cache
def operator_metric(metric: str) -> Any:
    """What an installed package offers under this name. docs/protocols.md has the contract."""
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINTS)
    if metric not in installed.names:
        raise Refusal(f"There is no metric {metric!r}. {_advice(metric, sorted(installed.names))}")
    source = f"The metric {metric!r} ({installed[metric].value})"
    try:
        offered = installed[metric].load()
    except (ImportError, AttributeError) as error:
        raise Refusal(f"{source} cannot be loaded: {error}. Reinstall its package.") from error
    if getattr(offered, "task", None) not in get_args(OperatorTask):
        raise Refusal(f"{source} must have a `task`, one of {', '.join(get_args(OperatorTask))}.")
    function = "compare" if offered.task == "reference" else "measure"
    if not callable(getattr(offered, function, None)):
        raise Refusal(f"{source} is a {offered.task} metric, so it must have a function `{function}`.")
    if type(version := getattr(offered, "version", 1)) is not int or version < 1:
        raise Refusal(f"{source} has the `version` {version!r}. Give it a whole number, from 1.")
    return offered


def _advice(metric: str, installed: list[str]) -> str:
    typed = metric.strip().lower().replace(",", ".")
    if found := re.fullmatch(r"m?ap[\s@_]*([0-9]{0,3}\.?[0-9]{1,9})", typed):
        number = Decimal(found[1])
        meant = f"map@{(number / 100 if number >= 5 else number).normalize():f}"
        if is_built_in(meant):
            return f"Write {meant!r}."
    if re.match(r"m?ap(@|$)", typed):
        return "Write map@T with one IoU threshold above 0 and up to 1, as in 'map@0.5', or 'coco-ap' for 0.5 to 0.95."
    names = [*_NAMED, *installed]
    if close := difflib.get_close_matches(typed, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The metrics are map@T, {', '.join(names)}."
