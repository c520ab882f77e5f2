"""What the organizer sees of a study: its progress, its sittings, and every answer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.features.challenges.models import Challenge, Phase
from sequester.features.studies import answers
from sequester.features.studies.models import Pair, Question, Rater, Sitting, Study
from sequester.features.studies.schemas import SittingRecord, Span, StudyView
from sequester.infra.http import Page, Paging
from sequester.stats.raters import agreement

SECONDS = (answers.MIN_MILLISECONDS / 1000, 1, 2, 3, 5, 10, 20)


def page(db: Session, challenge: Challenge, paging: Paging) -> Page[StudyView]:
    found, following = paging.rows(db, select(Study).join(Phase).where(Phase.challenge_id == challenge.id), Study.id)
    return Page(items=[view(db, study) for study in found], next=following)


def view(db: Session, study: Study) -> StudyView:
    counted, sittings = answers.all_counted(db, study), _sittings(db, study)
    states = Counter(sitting.state for sitting in sittings)
    raters = {sitting.rater for sitting in sittings}
    by_outputs = Counter(answer.outputs_hash for answer in counted)
    times = [answer.milliseconds for answer in counted]
    spans = [f"{low:g} to {high:g} s" for low, high in pairwise(SECONDS)] + [f"over {SECONDS[-1]} s"]
    in_span = np.histogram(np.array(times) / 1000, [*SECONDS, np.inf])[0]
    return StudyView(
        id=study.id,
        phase=study.phase.path,
        opened_at=study.created_at,
        closed_at=study.closed_at,
        published=study.ratings is not None and study.ratings == study.phase.plan.ratings,
        design=study.design,
        needed=answers.needed(db, study),
        counted=len(counted),
        by_algorithm=[Span(e.label, by_outputs[e.outputs_hash]) for e in study.entries if not e.untouched],
        sittings={state: states[state] for state in ("open", "done", "abandoned")},
        raters=len(raters),
        screened=sum(rater.screened is not None for rater in raters),
        cost=round(states["done"] * study.design.pay, 2),
        agreement=agreement([f"{a.outputs_hash}/{a.item}" for a in counted], [a.rating for a in counted]),
        median_milliseconds=float(np.median(times)) if times else None,
        times=[Span(*each) for each in zip(spans, in_span.tolist(), strict=True)],
    )


def _sittings(db: Session, study: Study) -> Sequence[Sitting]:
    return db.scalars(select(Sitting).filter_by(study_id=study.id).order_by(Sitting.id)).all()


def sitting_page(db: Session, study: Study, paging: Paging) -> Page[SittingRecord]:
    found, following = paging.rows(db, select(Sitting).filter_by(study_id=study.id), Sitting.id)
    return Page(items=[_sitting_record(sitting) for sitting in found], next=following)


def _sitting_record(sitting: Sitting) -> SittingRecord:
    return SittingRecord(
        sitting=sitting.id,
        rater=sitting.rater.name,
        assignment=sitting.assignment,
        started_at=sitting.created_at,
        state=sitting.state,
        screened=sitting.rater.screened,
        code=sitting.code,
    )


def sitting_rows(db: Session, study: Study) -> Iterator[Sequence[object]]:
    yield list(SittingRecord.model_fields)
    yield from (list(_sitting_record(sitting).model_dump(mode="json").values()) for sitting in _sittings(db, study))


def rating_rows(db: Session, study: Study) -> Iterator[Sequence[object]]:
    """Yield the header and every answer. An answer about outputs that several entries share has a row for each."""
    columns = {
        "item": Pair.item_name,
        "rater": Rater.name,
        "sitting": Sitting.id,
        "number": Question.number,
        "output_left": Question.output_left,
        "rating": Question.rating,
        "milliseconds": Question.milliseconds,
        "deferred": Question.deferred,
        "screened": Rater.screened,
        "counted": answers.counted,
    }
    yield ["kind", "team", "algorithm", *columns]
    owners: dict[str | None, list[tuple[str | None, ...]]] = {None: [("check", None, None)]}
    for entry in study.entries:
        owners.setdefault(entry.outputs_hash, []).append(("pair", entry.team, entry.name))
    answered = answers.of_study(study, Pair.outputs_hash, *columns.values()).where(Question.rating.is_not(None))
    for outputs, *values in db.execute(answered.order_by(Sitting.id, Question.number)):
        yield from ([*owner, *values] for owner in owners[outputs])
