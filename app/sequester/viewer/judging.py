"""What one judge made of one run. Loading it is slow, so the last few are kept."""

import io
import mmap
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.challenges.plan import Plan
from sequester.infra.blobs import store
from sequester.scoring.cells import EVIDENCE
from sequester.scoring.classes import renamed
from sequester.sources import service as sources
from sequester.spec.metrics import CHARTS, task_of, threshold_of
from sequester.submissions import progress
from sequester.submissions.models import Run, StoredEvidence, Submission
from sequester.values import ClassScores, Detections, Evidence, Floats
from sequester.viewer import merits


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


def mapped_scores(file: Path) -> ClassScores:
    """A classifier's evidence takes 4 kB a crop, so it is read in place and never loaded."""
    with file.open("rb") as opened:
        packed = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
    array = msgspec.msgpack.decode(memoryview(packed), type=dict[str, memoryview])["scores"]
    header = io.BytesIO(array[: mmap.PAGESIZE])
    np.lib.format.read_magic(header)
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(header)
    return ClassScores(np.ndarray(shape, dtype, array, header.tell(), order="F" if by_column else "C"))


def _evidence(of: Judged) -> Evidence:
    if of.task == "classification":
        return mapped_scores(store().path(of.blob))
    evidence = store().load(of.blob, EVIDENCE[of.task])
    if isinstance(evidence, Detections):
        return renamed(evidence, dict(of.aliases), sources.dataset(of.dataset).truth.classes)
    return evidence


@lru_cache(maxsize=2)
def detections(of: Judged) -> Detections | None:
    evidence = _evidence(of) if of.task == "detection" else None
    return evidence if isinstance(evidence, Detections) else None


@lru_cache(maxsize=32)
def values(of: Judged) -> Floats:
    return merits.of_each_item(_evidence(of), sources.dataset(of.dataset).truth, of.metric)
