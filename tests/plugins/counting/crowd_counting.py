"""Crowd counting: how many people does each image show?"""

import re
from dataclasses import dataclass

import numpy as np

from sequester.datasets import bundles
from sequester.errors import Refusal
from sequester.plugins.metrics import Metric, Reference
from sequester.plugins.outputs import MissingOutput, OutputKind
from sequester.plugins.tasks import Format, Task
from sequester.storage.packing import unpack
from sequester.values import Floats, Labels, Truth

LINE_BYTES = 300


@dataclass(frozen=True)
class Counts:
    values: Floats  # one for each item


def parse(content):
    """Return the count of each name, from lines such as `street01,17`."""
    counts = {}
    for number, line in enumerate(content.decode(errors="replace").splitlines(), 1):
        if not (found := re.fullmatch(r"([^,]+),([0-9]{1,9})", line)) or found[1] in counts:
            raise Refusal(f"Line {number} must be a new name and a whole number, as in street01,17.")
        counts[found[1]] = float(found[2])
    return counts


def read_truth(reading):
    counts = parse(reading.labels.read_bytes())
    items = reading.items(labelled=counts)
    reading.findings.stop_at_problems()
    people = np.array([counts[item.name] for item in items])
    shown = np.flatnonzero(people)
    return Truth(items, labels=Labels("counting", ["person"], shown, np.zeros_like(shown), arrays={"people": people}))


def read_outputs(path, expected, store):
    """Read a container's /output or an upload. Neither is trusted."""
    with bundles.entries(path) as files:
        if not (file := next((each for each in files if each.name == "counts.csv"), None)):
            raise MissingOutput("There is no counts.csv.")
        if file.size > LINE_BYTES * len(expected.names):
            raise Refusal("counts.csv is too large. Write one line for each image.")
        counts = parse(file.read())
    if missing := [name for name in expected.names if name not in counts]:
        raise MissingOutput(f"counts.csv has no line for {missing[0]}.")
    return Counts(np.array([counts[name] for name in expected.names]))


def errors(counts, truth):
    return abs(counts.values - truth.labels.arrays["people"])


def mean_error(counts, truth, weights):
    return weights @ errors(counts, truth) / weights.sum(axis=1)


def plain_mean_error(counts, truth, items):
    return sum(abs(counts.values[item] - truth.labels.arrays["people"][item]) for item in items) / len(items)


KIND = OutputKind(
    name="counts",
    type=Counts,
    read=read_outputs,
    room=lambda track, inputs: LINE_BYTES * len(inputs),
    export=lambda counts, item, store: (".txt", b"%d\n" % counts.values[item]),
    by_item=lambda counts, items: counts.values.tolist(),
    describe=lambda track: "The number of people in each image",
    advice="Write /output/counts.csv, with one line for each image.",
    upload_hint="counts.csv in a zip, with lines such as street01,17.",
)

TASK = Task(
    name="counting",
    outputs="counts",
    evidence=Counts,
    formats={"counts": Format(read_truth, keys=("truth",))},
    needs="counts of people (format counts)",
    metrics=[
        Metric(
            name="count-error",
            task="counting",
            lower_is_better=True,
            measure=mean_error,
            reference=Reference("a loop over the images", plain_mean_error),
        )
    ],
    protocols={"crowd-counting": {"outputs": "counts", "metrics": ["count-error"]}},
    item_values=lambda judged, metric: errors(unpack(judged.file.read_bytes(), Counts), judged.truth),
)
