"""What one judge made of one run. Boxes and class scores can be hundreds of megabytes, so they are read in parts."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.challenges.plan import Plan
from sequester.infra.blobs import store
from sequester.packing import mapped
from sequester.scoring.cells import EVIDENCE
from sequester.scoring.classes import renamed
from sequester.sources import service as sources
from sequester.spec.metrics import CHARTS, task_of, threshold_of
from sequester.submissions import progress
from sequester.submissions.models import Run, StoredEvidence, Submission
from sequester.values import ClassScores, Detections, Floats
from sequester.viewer import merits

ITEMS_AT_ONCE = CROPS_AT_ONCE = 1024


@dataclass(frozen=True)
class Judged:
    blob: str
    task: str
    metric: str
    aliases: tuple[tuple[str, str], ...]
    dataset: str

    @property
    def measure(self) -> str:
        return f"AP at IoU {threshold_of(self.metric) or 0.5:g}" if self.task == "detection" else self.metric


def judges_of(submission: Submission, run: Run, plan: Plan) -> list[str]:
    """Those that say something of each frame."""
    return [judge for judge in progress.evidence_keys(submission, run, plan) if judge != CHARTS]


def judged(db: Session, submission: Submission, run: Run, plan: Plan, judge: str | None) -> Judged | None:
    """With no judge, a detector's own boxes."""
    spec = plan.judges[judge].spec if judge in plan.judges else None
    task = spec.task if spec else judge or "detection"
    if judge is None:
        blob = run.outputs if plan.track.outputs == "boxes" else None
    else:
        key = plan.evidence_key(judge, run.outputs_hash or "")
        blob = db.scalar(select(StoredEvidence.blob).filter_by(key=key))
    metrics = [metric for metric in plan.track.all_metrics if task_of(metric) == task]
    if not (blob and metrics):
        return None
    metric = "map@0.5" if "map@0.5" in metrics else metrics[0]
    return Judged(blob, task, metric, tuple(spec.aliases.items()) if spec else (), plan.dataset.content)


def detections(of: Judged, start: int, stop: int) -> Detections:
    """Those of the items from `start` to before `stop`, under the dataset's classes."""
    found = mapped(store().path(of.blob), Detections)
    rows = slice(bisect_left(found.item, start), bisect_left(found.item, stop))
    return renamed(found.some(rows), dict(of.aliases), sources.dataset(of.dataset).truth.classes)


@lru_cache(maxsize=32)
def values(of: Judged) -> Floats:
    """One for each item. NaN where it has nothing to measure."""
    truth = sources.dataset(of.dataset).truth
    items = len(truth.items)
    if of.task == "detection":
        starts = range(0, items, ITEMS_AT_ONCE)
        parts = (detections(of, start, start + ITEMS_AT_ONCE) for start in starts)
        return merits.of_detections(parts, truth, of.metric)
    if of.task == "classification":
        return merits.of_crops(_scores_in_parts(of), truth, of.metric)
    return merits.of_others(store().load(of.blob, EVIDENCE[of.task]), truth, of.metric)


def _scores_in_parts(of: Judged) -> Iterator[Floats]:
    file = store().path(of.blob)
    for start in range(0, len(mapped(file, ClassScores).scores), CROPS_AT_ONCE):
        yield mapped(file, ClassScores).scores[start : start + CROPS_AT_ONCE]
