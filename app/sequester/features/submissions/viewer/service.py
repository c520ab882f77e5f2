import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from sqlalchemy.orm import Session

from sequester.errors import NotFound
from sequester.features.challenges.plan import Plan
from sequester.features.challenges.sources import service as sources
from sequester.features.leaderboards import service as leaderboards
from sequester.features.submissions import progress
from sequester.features.submissions.models import Submission
from sequester.features.submissions.viewer import images
from sequester.features.submissions.viewer.access import Shown
from sequester.features.submissions.viewer.schemas import Box, Frame, Frames, FrameSummary, Order
from sequester.infra.blobs import store
from sequester.plugins.metrics import lead_metric, metric_named
from sequester.plugins.tasks import Judged, tasks
from sequester.stats.published import as_published, sign
from sequester.values import Drawing, Floats

PAGE = 50


@dataclass(frozen=True)
class _Evidence:
    """What one judge made of one run."""

    blob: str
    metric: str
    aliases: tuple[tuple[str, str], ...]
    dataset: str

    def open(self) -> Judged:
        return Judged(store().path(self.blob), sources.dataset(self.dataset).truth, dict(self.aliases))


@dataclass(frozen=True)
class _Comparison:
    """One judge's view of a run against the board's baseline. Arrays are by frame number."""

    judges: list[str]
    judge: str | None
    own: _Evidence | None
    baseline: str | None
    values: Floats
    gains: Floats


def frames(db: Session, shown: Shown, judge: str | None, order: Order, page: int) -> Frames:
    compared = _compare(db, shown, judge)
    metric = metric_named(compared.own.metric) if compared.own and not np.isnan(compared.values).all() else None
    numbers = np.arange(len(compared.values))
    if metric and order != "name":
        better = compared.gains if compared.baseline else sign(metric.name) * compared.values
        numbers = np.argsort(-better if order == "helped" else better, kind="stable")
    return Frames(
        evicted=shown.run.outputs is None,
        judges=compared.judges,
        judge=compared.judge,
        measure=metric.item_title or metric.name if metric else None,
        baseline=compared.baseline,
        total=len(numbers),
        pages=math.ceil(len(numbers) / PAGE),
        items=[_summary(shown, compared, number) for number in numbers[(page - 1) * PAGE : page * PAGE].tolist()],
    )


def frame(db: Session, shown: Shown, judge: str | None, number: int) -> Frame:
    at, compared, items = shown.item(number), _compare(db, shown, judge), shown.dataset.truth.items
    item, sequence, drawn = items[at], None, images.drawings(shown, at)
    if item.sequence is not None:
        same = [n for n, other in enumerate(shown.frames.items) if items[other].sequence == item.sequence]
        sequence = same[0], same[-1]
    found = drawn.get("result")
    if compared.judge and (own := compared.own):
        found = shown.plan.task_of(compared.judge).draw_evidence(own.open(), at)
    return Frame(
        **dict(_summary(shown, compared, number)),
        width=item.width,
        height=item.height,
        sequence=sequence,
        pictures=images.kinds(shown, drawn),
        truth=_boxes(drawn.get("truth")) or [] if shown.truth else None,
        detections=_boxes(found),
        legend=images.legend(shown, drawn),
    )


def _compare(db: Session, shown: Shown, judge: str | None) -> _Comparison:
    plan, nothing = shown.plan, np.full(len(shown.frames.items), np.nan)
    usable = [name for name in plan.track.judges_of(shown.submission.built_in) if plan.task_of(name).item_values]
    judges = list(filter(None, usable)) if shown.evidence else []
    if judge is not None and judge not in judges:
        raise NotFound(f"There is no judge {judge!r} to show here. Choose from: {', '.join(judges) or 'none'}.")
    judge = judge or next(iter(judges), None)
    own = _evidence(db, shown.submission, plan, judge) if shown.evidence and judge in usable else None
    if own is None:
        return _Comparison(judges, judge, None, None, nothing, nothing)
    values = _item_values(own)[shown.frames.items]
    if baseline := _baseline(db, shown, judge):
        gains = sign(own.metric) * (values - _item_values(baseline[1])[shown.frames.items])
        if not np.isnan(gains).all():
            return _Comparison(judges, judge, own, baseline[0], values, gains)
    return _Comparison(judges, judge, own, None, values, nothing)


def _evidence(db: Session, submission: Submission, plan: Plan, judge: str | None) -> _Evidence | None:
    run, model = progress.run_of(db, submission, plan.run_key), plan.models.get(judge or "")
    if not (run and (blob := progress.evidence_blob(db, submission, run, plan, judge))):
        return None
    metric = lead_metric(plan.track.metrics_for(plan.task_of(judge).name))
    return _Evidence(blob, metric, tuple(model.aliases.items()) if model else (), plan.dataset.content)


@lru_cache(maxsize=32)
def _item_values(evidence: _Evidence) -> Floats:
    """Return how well each item did by itself. These numbers only sort frames, and are no part of any score."""
    of_items = tasks()[metric_named(evidence.metric).task].item_values
    return of_items(evidence.open(), evidence.metric) if of_items else np.empty(0)


def _baseline(db: Session, shown: Shown, judge: str | None) -> tuple[str, _Evidence] | None:
    rows = leaderboards.ready(db, shown.caller, shown.submission.phase).rows
    row = next((rows[at] for at, heading in enumerate(rows.headings) if heading.reference), None)
    if row is None:
        return None
    judge = judge if shown.plan.track.judged else row.cells[0].judge
    evidence = _evidence(db, db.get_one(Submission, row.submission), shown.plan, judge)
    return (row.name, evidence) if evidence else None


def _summary(shown: Shown, compared: _Comparison, number: int) -> FrameSummary:
    value, gain = (
        as_published(float(column[number]), shown.plan.track.decimals) for column in (compared.values, compared.gains)
    )
    return FrameSummary(number=number, name=shown.frames.names[number], value=value, gain=gain)


def _boxes(drawing: Drawing | None) -> list[Box] | None:
    return None if drawing is None or drawing.outlines is None else [Box(**each._asdict()) for each in drawing.outlines]
