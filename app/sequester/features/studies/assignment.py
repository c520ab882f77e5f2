"""Which pairs a sitting gets. Lock the phase first, so that raters who arrive together get no pair too often."""

import random
from collections import Counter, defaultdict

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from sequester.features.studies import answers
from sequester.features.studies.models import Pair, Question, Rater, Sitting, Study

_random = random.SystemRandom()


def assign(db: Session, study: Study, rater: Rater) -> list[Question]:
    """Return a new sitting's questions in the order of asking. The list is empty if no pair needs this rater."""
    pairs = db.scalars(select(Pair).filter_by(study_id=study.id)).all()
    answered = select(Question.pair_id).join(Sitting).where(Sitting.rater_id == rater.id, Question.rating.is_not(None))
    chosen = _choose([pair for pair in pairs if pair.output], _missing(db, study), set(db.scalars(answered)), study)
    if not chosen:
        return []
    shown = {pair.item for pair in chosen}
    checks = sorted(
        (pair for pair in pairs if not pair.output), key=lambda pair: (pair.item in shown, _random.random())
    )
    wanted = study.design.checks_per_sitting
    # Half of the checks have the clear image on each side, so that always pressing one key fails.
    sides = [(checks[at % len(checks)], at % 2 == 0) for at in range(wanted)]
    sides += [(pair, _random.random() < 0.5) for pair in chosen]
    _random.shuffle(sides)
    return [Question(number=at, pair_id=pair.id, output_left=left) for at, (pair, left) in enumerate(sides)]


def _missing(db: Session, study: Study) -> defaultdict[int, int]:
    """Count the ratings that each pair needs, apart from those that open sittings will give."""
    expected: ColumnElement[bool] = Sitting.code.is_(None) & (Sitting.active_at >= study.abandoned_before)
    taken = answers.of_study(study, Question.pair_id, func.count()).where(answers.counted | expected)
    wanted = study.design.ratings_per_pair
    rows = db.execute(taken.group_by(Question.pair_id))
    return defaultdict(lambda: wanted, {pair: wanted - count for pair, count in rows})


def _choose(pairs: list[Pair], missing: defaultdict[int, int], answered: set[int], study: Study) -> list[Pair]:
    """Choose at most one pair of each item. Two pairs would share an image, which would show it to be the original."""
    seen = {pair.item for pair in pairs if pair.id in answered}
    need: Counter[int] = Counter()
    open_to_rater = defaultdict(list)
    for pair in pairs:
        need[pair.item] += missing[pair.id]
        if missing[pair.id] > 0 and pair.id not in answered:
            open_to_rater[pair.item].append(pair)
    items = sorted(open_to_rater, key=lambda item: (item in seen, -need[item], _random.random()))
    chosen = []
    assigned: Counter[str | None] = Counter()
    for item in items[: study.design.pairs_per_sitting]:
        pair = min(open_to_rater[item], key=lambda p: (-missing[p.id], assigned[p.outputs_hash], _random.random()))
        assigned[pair.outputs_hash] += 1
        chosen.append(pair)
    return chosen
