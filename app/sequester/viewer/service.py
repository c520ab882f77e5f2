import math
from dataclasses import dataclass

import numpy as np
from sqlalchemy.orm import Session

from sequester.errors import NotFound
from sequester.leaderboards import service as leaderboards
from sequester.scoring.published import as_published, sign
from sequester.submissions import progress
from sequester.submissions.models import Submission
from sequester.values import Floats, Truth
from sequester.viewer import judging, pictures
from sequester.viewer.access import Shown
from sequester.viewer.schemas import Box, Frame, Frames, FrameSummary, Order

PAGE = 50
MOST_DETECTIONS = 300  # of one frame, from the highest score


@dataclass(frozen=True)
class _Comparison:
    """One judge's view of a run against the board's baseline. Arrays are by frame number."""

    judges: list[str]
    judge: str | None
    own: judging.Judged | None
    baseline: str | None
    values: Floats
    gains: Floats


def frames(db: Session, shown: Shown, judge: str | None, order: Order, page: int) -> Frames:
    compared = _compare(db, shown, judge)
    measured = compared.own if not np.isnan(compared.values).all() else None
    numbers = np.arange(len(compared.values))
    if measured and order != "name":
        merit = compared.gains if compared.baseline else sign(measured.metric) * compared.values
        numbers = np.argsort(-merit if order == "helped" else merit, kind="stable")
    return Frames(
        evicted=shown.run.outputs is None,
        judges=compared.judges,
        judge=compared.judge,
        measure=measured.measure if measured else None,
        baseline=compared.baseline,
        total=len(numbers),
        pages=math.ceil(len(numbers) / PAGE),
        items=[_summary(shown, compared, number) for number in numbers[(page - 1) * PAGE : page * PAGE].tolist()],
    )


def frame(db: Session, shown: Shown, judge: str | None, number: int) -> Frame:
    at, compared, items = shown.item(number), _compare(db, shown, judge), shown.dataset.truth.items
    item, sequence = items[at], None
    if item.sequence is not None:
        same = [n for n, other in enumerate(shown.frames.items) if items[other].sequence == item.sequence]
        sequence = same[0], same[-1]
    return Frame(
        **dict(_summary(shown, compared, number)),
        width=item.width,
        height=item.height,
        sequence=sequence,
        pictures=pictures.kinds(shown),
        truth=_truth(shown.dataset.truth, at) if shown.truth else None,
        detections=_detections(compared.own, at),
    )


def _compare(db: Session, shown: Shown, judge: str | None) -> _Comparison:
    judges = judging.judges_of(shown.submission, shown.run, shown.plan) if shown.evidence else []
    if judge is not None and judge not in judges:
        raise NotFound(f"There is no judge {judge!r} to show here. Choose from: {', '.join(judges) or 'none'}.")
    judge = judge or next(iter(judges), None)
    own = (
        judging.judged(db, shown.submission, shown.run, shown.plan, judge)
        if judge or not shown.wrote_pictures
        else None
    )
    nothing = np.full(len(shown.frames.items), np.nan)
    if not (own and shown.evidence):
        return _Comparison(judges, judge, own, None, nothing, nothing)
    values = judging.values(own)[shown.frames.items]
    if baseline := _baseline(db, shown, judge):
        gains = sign(own.metric) * (values - judging.values(baseline[1])[shown.frames.items])
        if not np.isnan(gains).all():
            return _Comparison(judges, judge, own, baseline[0], values, gains)
    return _Comparison(judges, judge, own, None, values, nothing)


def _baseline(db: Session, shown: Shown, judge: str | None) -> tuple[str, judging.Judged] | None:
    rows = leaderboards.ready(db, shown.viewer, shown.submission.phase).rows
    row = next((rows[at] for at, heading in enumerate(rows.headings) if heading.reference), None)
    if row is None:
        return None
    submission = db.get_one(Submission, row.submission)
    run = progress.run_of(db, submission, shown.plan.run_key)
    judge = judge if shown.plan.track.outputs == "images" else row.cells[0].judge
    judged = judging.judged(db, submission, run, shown.plan, judge) if run else None
    return (row.name, judged) if judged else None


def _summary(shown: Shown, compared: _Comparison, number: int) -> FrameSummary:
    value, gain = (
        as_published(float(column[number]), shown.plan.track.decimals) for column in (compared.values, compared.gains)
    )
    return FrameSummary(number=number, name=shown.frames.names[number], value=value, gain=gain)


def _truth(truth: Truth, item: int) -> list[Box]:
    labelled = truth.boxes or truth.objects
    if labelled is None:
        return []
    whole = [0, 0, truth.items[item].width, truth.items[item].height]
    return [
        Box(
            label=labelled.classes[labelled.label[row]],
            xyxy=whole if labelled.xyxy is None else labelled.xyxy[row].tolist(),
        )
        for row in np.flatnonzero(labelled.item == item)
    ]


def _detections(judged: judging.Judged | None, item: int) -> list[Box] | None:
    if judged is None or judged.task != "detection":
        return None
    found = judging.detections(judged, item, item + 1)
    return [
        Box(label=found.classes[found.label[row]], xyxy=found.xyxy[row].tolist(), score=float(found.score[row]))
        for row in np.argsort(-found.score, kind="stable")[:MOST_DETECTIONS]
    ]
