"""Which pairs a sitting gets. Call it with the phase locked, so that raters who arrive together never share a place."""

import random
from collections import Counter, defaultdict

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from sequester.features.studies import answers
from sequester.features.studies.models import Pair, Question, Rater, Sitting, Study

_random = random.SystemRandom()


def assign(db: Session, study: Study, rater: Rater) -> list[Question]:
    """In the order in which they are asked. Empty if no pair needs this rater."""
    pairs = db.scalars(select(Pair).filter_by(study_id=study.id)).all()
    answered = select(Question.pair_id).join(Sitting).where(Sitting.rater_id == rater.id, Question.rating.is_not(None))
    chosen = _choose([pair for pair in pairs if pair.output], _lacking(db, study), set(db.scalars(answered)), study)
    if not chosen:
        return []
    shown = {pair.item for pair in chosen}
    checks = sorted(
        (pair for pair in pairs if not pair.output), key=lambda pair: (pair.item in shown, _random.random())
    )
    wanted = study.design.checks_per_sitting
    # Half of the checks face each way, so that no one key passes them.
    sides = [(checks[at % len(checks)], at % 2 == 0) for at in range(wanted)]
    sides += [(pair, _random.random() < 0.5) for pair in chosen]
    _random.shuffle(sides)
    return [Question(number=at, pair_id=pair.id, output_left=left) for at, (pair, left) in enumerate(sides)]


def _lacking(db: Session, study: Study) -> defaultdict[int, int]:
    """By pair, the ratings that it neither has nor awaits from an open sitting."""
    awaited: ColumnElement[bool] = Sitting.code.is_(None) & (Sitting.active_at >= study.abandoned_before)
    taken = answers.of_study(study, Question.pair_id, func.count()).where(answers.counted | awaited)
    wanted = study.design.ratings_per_pair
    rows = db.execute(taken.group_by(Question.pair_id))
    return defaultdict(lambda: wanted, {pair: wanted - count for pair, count in rows})


def _choose(pairs: list[Pair], lacking: defaultdict[int, int], answered: set[int], study: Study) -> list[Pair]:
    """One pair an item, since of two pairs of one item, the image that they share is the original."""
    seen = {pair.item for pair in pairs if pair.id in answered}
    need: Counter[int] = Counter()
    open_to_rater = defaultdict(list)
    for pair in pairs:
        need[pair.item] += lacking[pair.id]
        if lacking[pair.id] > 0 and pair.id not in answered:
            open_to_rater[pair.item].append(pair)
    items = sorted(open_to_rater, key=lambda item: (item in seen, -need[item], _random.random()))
    chosen = []
    dealt: Counter[str | None] = Counter()
    for item in items[: study.design.pairs_per_sitting]:
        pair = min(open_to_rater[item], key=lambda p: (-lacking[p.id], dealt[p.outputs_hash], _random.random()))
        dealt[pair.outputs_hash] += 1
        chosen.append(pair)
    return chosen
