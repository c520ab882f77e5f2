"""Which answers count, and how they become evidence."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session

from sequester.features.studies.models import Pair, Question, Rater, Sitting, Study
from sequester.stats.raters import weights
from sequester.values import Ratings

MIN_MILLISECONDS = 300  # nobody looks at two images, decides and presses a key in less
CHECKS_PER_MISTAKE = 6
ANSWERS_PER_TOO_FAST = 5

counted: ColumnElement[bool] = (
    Pair.output.is_not(None)
    & Sitting.code.is_not(None)
    & Rater.screened.is_(None)
    & (Question.milliseconds >= MIN_MILLISECONDS)
)


class Counted(NamedTuple):
    outputs_hash: str
    item: int
    rater: int
    rating: int
    milliseconds: int


def of_study(study: Study, *columns: Any) -> Select[*tuple[Any, ...]]:
    joined = select(*columns).select_from(Question).join(Pair).join(Sitting).join(Rater)
    return joined.where(Sitting.study_id == study.id)


def all_counted(db: Session, study: Study) -> list[Counted]:
    columns = Pair.outputs_hash, Pair.item, Rater.id, Question.rating, Question.milliseconds
    return [Counted(*row) for row in db.execute(of_study(study, *columns).where(counted).order_by(Question.id))]


def needed(db: Session, study: Study) -> int:
    pairs = db.scalar(select(func.count(Pair.output)).where(Pair.study_id == study.id)) or 0
    return pairs * study.design.ratings_per_pair


def is_complete(db: Session, study: Study) -> bool:
    return bool(db.scalar(of_study(study, func.count()).where(counted)) == needed(db, study))


def why_screened(db: Session, study: Study, rater: Rater) -> str | None:
    """Return why the rater is screened out, if so, judging by all their finished sittings."""
    own = of_study(study, Pair.output, Question.rating, Question.milliseconds)
    rows = db.execute(own.where(Rater.id == rater.id, Sitting.code.is_not(None))).all()
    if sum(row.milliseconds < MIN_MILLISECONDS for row in rows) > len(rows) // ANSWERS_PER_TOO_FAST:
        return "haste"
    checks = [row.rating for row in rows if row.output is None]
    return "checks" if sum(rating >= 0 for rating in checks) > len(checks) // CHECKS_PER_MISTAKE else None


def evidence(db: Session, study: Study) -> dict[str, Ratings]:
    """Return the ratings by the hash of the outputs. It is empty if no item was rated for every algorithm."""
    answers = all_counted(db, study)
    rated = {entry.outputs_hash for entry in study.entries if not entry.untouched}
    if not (kept := _balanced(answers, len(rated))):
        return {}
    outputs, item, person, rating, times = map(np.array, zip(*answers, strict=True))
    weight = np.empty(len(answers))
    for one in np.unique(person):
        weight[person == one] = weights(times[person == one])
    outputs, item, rating, weight = outputs[kept], item[kept], rating[kept], weight[kept]
    people, rater = np.unique(person[kept], return_inverse=True)

    def ratings(of: str) -> Ratings:
        if of not in rated:
            return Ratings(len(people), item, rater, np.zeros_like(rating), weight)
        own = outputs == of
        return Ratings(len(people), item[own], rater[own], rating[own], weight[own])

    return {entry.outputs_hash: ratings(entry.outputs_hash) for entry in study.entries}


def _balanced(answers: list[Counted], algorithms: int) -> list[int]:
    """Return the indices of the answers to keep, so that each item has equally many for every algorithm.

    They differ only in a study that closed early. The answers that were assigned first are kept.
    """
    places: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, answer in enumerate(answers):
        places[answer.item][answer.outputs_hash].append(at)
    whole = [pairs.values() for pairs in places.values() if len(pairs) == algorithms]
    return [at for pairs in whole for one_each in zip(*pairs, strict=False) for at in one_each]
