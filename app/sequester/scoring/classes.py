"""A judge's class names, mapped to a dataset's."""

from collections.abc import Mapping, Sequence

import numpy as np

from sequester.values import Detections


def renamed(detections: Detections, aliases: Mapping[str, str], classes: Sequence[str]) -> Detections:
    """The same boxes, labelled with `classes`. Those of any other class are dropped."""
    return _relabelled(detections, _translated(detections.classes, aliases, classes), classes)


def restricted(detections: Detections, classes: Sequence[str]) -> Detections:
    """Like `renamed`, with only exact names matching."""
    return detections if detections.classes == classes else _relabelled(detections, detections.classes, classes)


def unreachable(judge_classes: Sequence[str], aliases: Mapping[str, str], classes: Sequence[str]) -> list[str]:
    """The dataset's classes that the judge can never output."""
    reached = set(_translated(judge_classes, aliases, classes))
    return [name for name in classes if name not in reached]


def _translated(names: Sequence[str], aliases: Mapping[str, str], classes: Sequence[str]) -> list[str]:
    aliased = _looked_up(names, aliases)
    return _looked_up(aliased, {name: name for name in classes})


def _looked_up(names: Sequence[str], table: Mapping[str, str]) -> list[str]:
    caseless = {key.casefold(): value for key, value in reversed(list(table.items()))}
    return [table.get(name) or caseless.get(name.casefold(), name) for name in names]


def _relabelled(detections: Detections, names: Sequence[str], classes: Sequence[str]) -> Detections:
    labels = {name: label for label, name in enumerate(classes)}
    label = np.array([labels.get(name, -1) for name in names], np.int32).take(detections.label)
    kept = np.flatnonzero(label >= 0)
    return Detections(
        list(classes), detections.item[kept], label[kept], detections.xyxy.take(kept, axis=0), detections.score[kept]
    )
