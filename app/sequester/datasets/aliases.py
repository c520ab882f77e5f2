"""Maps a judge's class names to a dataset's."""

from collections.abc import Mapping, Sequence

import numpy as np

from sequester.values import Ints


def new_labels(names: Sequence[str], aliases: Mapping[str, str], classes: Sequence[str]) -> Ints:
    """Return the place in `classes` of each name, or -1 where it has none."""
    labels = {name: label for label, name in enumerate(classes)}
    translated = _looked_up(_looked_up(names, aliases), {name: name for name in classes})
    return np.array([labels.get(name, -1) for name in translated], np.int32)


def unreachable(judge_classes: Sequence[str], aliases: Mapping[str, str], classes: Sequence[str]) -> list[str]:
    """Return the dataset's classes that the judge can never output."""
    reached = set(new_labels(judge_classes, aliases, classes).tolist())
    return [name for label, name in enumerate(classes) if label not in reached]


def _looked_up(names: Sequence[str], table: Mapping[str, str]) -> list[str]:
    caseless = {key.casefold(): value for key, value in reversed(list(table.items()))}
    return [table.get(name) or caseless.get(name.casefold(), name) for name in names]
