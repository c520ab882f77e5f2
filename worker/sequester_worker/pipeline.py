"""Run, judge, score. It takes plain values and knows no database, so the workers and `try` both call it."""

import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sequester.formats.pictures import decode
from sequester.scoring.cells import Measured, measure
from sequester.scoring.classes import renamed
from sequester.scoring.fidelity import compare
from sequester.scoring.ratings import UNRATED
from sequester.scoring.readings import read_charts
from sequester.spec.judges import JudgeSpec
from sequester.spec.metrics import CHARTS, RATERS
from sequester.spec.tracks import TrackSpec
from sequester.store import Store
from sequester.values import Dataset, Detections, Evidence, ItemValues, Picture, Truth
from sequester_worker.baselines.run import run_baseline
from sequester_worker.judges.examine import EvidenceCache, examine
from sequester_worker.judges.load import load, release_gpu
from sequester_worker.judges.model import Judge
from sequester_worker.sandbox.run import Container, Host, Result, run_container


@dataclass(frozen=True)
class Bench:
    """What one worker works with."""

    store: Store
    cache: EvidenceCache
    models: Path  # where exported judges are kept
    device: str = "cpu"
    host: Host | None = None  # none where there is no engine

    def load(self, spec: JudgeSpec, key: str) -> Judge:
        return load(spec, key, self.device, self.models)


def run(
    entrant: Container | str,
    dataset: Dataset,
    classes: list[str],
    track: TrackSpec,
    bench: Bench,
    stop: Callable[[], bool] = lambda: False,
) -> Result:
    """The entrant is a container, or the name of a built-in baseline."""
    items, pictures = dataset.truth.items, dataset.pictures
    if isinstance(entrant, str):
        start = time.monotonic()
        outputs = run_baseline(entrant, items, pictures, bench.store, stop)
        return Result(outputs, None, "", "", time.monotonic() - start, None)
    if bench.host is None:
        raise RuntimeError("a container reached a worker that has no engine")
    if track.gpu:
        release_gpu()
    return run_container(
        entrant, items, pictures, classes=classes, track=track, host=bench.host, store=bench.store, stop=stop
    )


def judge(who: Judge | str, outputs: list[Picture], dataset: Dataset, track: TrackSpec, bench: Bench) -> Evidence:
    """The judge is a model, or the name of a built-in one. Raters have said nothing until a study has closed."""
    if not isinstance(who, str):
        return examine(who, outputs, dataset.truth, bench.store, min_crop=track.min_crop, cache=bench.cache)
    if who == RATERS:
        return UNRATED
    if who == CHARTS:
        return read_charts(lambda item: decode(bench.store.path(outputs[item].blob)), dataset.truth)
    return _compare_with_references(outputs, dataset, track.metrics_for("reference"), bench)


def _compare_with_references(outputs: list[Picture], dataset: Dataset, metrics: list[str], bench: Bench) -> ItemValues:
    def values(output: Picture, reference: Picture) -> list[float]:
        pair = decode(bench.store.path(output.blob)), decode(bench.store.path(reference.blob))
        return [compare(*pair, metric) for metric in metrics]

    with ThreadPoolExecutor(4) as pool:
        table = np.array(list(pool.map(values, outputs, dataset.references or [])))
    return ItemValues(dict(zip(metrics, table.T, strict=True)))


def score(
    evidence: Mapping[str | None, Evidence],
    truth: Truth,
    track: TrackSpec,
    judges: Mapping[str, JudgeSpec],
    only: Collection[int] | None = None,
) -> list[Measured]:
    """`evidence` is by judge, with None for a detector's own boxes."""
    cells = []
    for name, found in evidence.items():
        task = "detection" if name is None else judges[name].task if name in judges else name
        if isinstance(found, Detections):
            found = renamed(found, judges[name].aliases if name else {}, truth.classes)
        cells += measure(found, truth, track.metrics_for(task), judge=name, pooled=track.rule == "ordered", only=only)
    return cells
