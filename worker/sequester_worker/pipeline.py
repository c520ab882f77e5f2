"""Run, judge, score. It takes plain values and knows no database, so the workers, `try` and `verify` all call it."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sequester.plugins.tasks import Examination
from sequester.spec.judges import JudgeSpec
from sequester.spec.tracks import TrackSpec
from sequester.stats.cells import Measured, measure
from sequester.storage.store import Store
from sequester.values import Dataset
from sequester_worker.baselines.run import run_baseline
from sequester_worker.judges.examine import EvidenceCache, examine
from sequester_worker.judges.load import release_gpu
from sequester_worker.judges.model import Judge
from sequester_worker.sandbox.run import Container, Host, Result, run_container

ByJudge = Mapping[str | None, Any]  # evidence. The judge None passes an entry's own results on


@dataclass(frozen=True)
class WorkerContext:
    """What one worker works with."""

    store: Store
    cache: EvidenceCache
    models: Path  # where exported judges are kept
    device: str = "cpu"
    host: Host | None = None  # none where there is no engine


@dataclass(frozen=True)
class Pipeline:
    track: TrackSpec
    dataset: Dataset
    classes: list[str]  # that an entry may name
    models: Mapping[str, JudgeSpec]
    load: Callable[[str], Judge]  # a model, by its name
    context: WorkerContext
    plain: bool = False  # judge with the plain reference code

    def run(self, entrant: Container | str, stop: Callable[[], bool] = lambda: False) -> Result:
        """Run a container, or the built-in baseline of that name."""
        items, images = self.dataset.truth.items, self.dataset.pictures
        store, host = self.context.store, self.context.host
        if isinstance(entrant, str):
            start = time.monotonic()
            outputs = run_baseline(entrant, items, images, store, stop)
            return Result(outputs, None, "", "", time.monotonic() - start, None)
        if host is None:
            raise RuntimeError("a container reached a worker that has no engine")
        if self.track.gpu:
            release_gpu()
        return run_container(
            entrant, items, images, classes=self.classes, track=self.track, host=host, store=store, stop=stop
        )

    def judge(self, name: str | None, outputs: Any) -> Any:
        """Return one judge's evidence."""
        given = Examination(outputs, self.dataset, self.track, self.context.store, self.plain)
        if name is not None and name in self.models:
            return examine(self.load(name), given, self.context.cache)
        task = self.track.task_of(name, self.models)
        make = task.examine if name else task.pass_on
        return make(given) if make else outputs

    def renamed(self, evidence: ByJudge) -> ByJudge:
        """Return the evidence of this track's judges in the dataset's own classes."""
        found = {}
        for name in [name for name in evidence if name is None or name in self.track.all_judges]:
            rename, model = self.track.task_of(name, self.models).rename, self.models.get(name or "")
            aliases, classes = model.aliases if model else {}, self.dataset.truth.classes
            found[name] = rename(evidence[name], aliases, classes) if rename else evidence[name]
        return found

    def score(self, evidence: ByJudge, only: Collection[int] | None = None) -> list[Measured]:
        """Return the cells, over all items or `only` some."""
        cells, track = [], self.track
        for name, found in self.renamed(evidence).items():
            metrics = track.metrics_for(track.task_of(name, self.models).name)
            cells += measure(found, self.dataset.truth, metrics, judge=name, pooled=track.rule == "ordered", only=only)
        return cells
