"""Boards of any size, from simulated scores that go through the real standings job."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
from sqlalchemy import create_engine, select
from sqlalchemy.orm import Session

from sequester.features.challenges.models import Phase
from sequester.features.submissions.models import Score, Submission
from sequester.features.teams.models import Team
from sequester.stats.cells import Measured
from sequester.storage.store import Store
from tests.support.servers import eventually


def path_of(phase):
    return "/challenges/{}/tracks/{}/phases/{}".format(*phase.split("/"))


def crowd(small, model, entries, spread=0.05):
    """Adds entries whose cells scatter around those of the scored submission `model`, on an embedded server.

    `entries` are (team, algorithm, outside data). The board is computed when the next real submission is scored.
    """
    store, random = Store(small.server.home / "blobs"), np.random.default_rng(0)
    engine = create_engine(f"sqlite:///{small.server.home}/sequester.db", connect_args={"timeout": 60})
    with Session(engine) as db:
        score = db.scalars(select(Score).filter_by(submission_id=model)).one()
        phase = db.get(Phase, db.get(Submission, model).phase_id)
        cells, scores = store.load(score.measured, list[Measured]), []
        for _ in entries:
            skill = random.normal(0, spread)
            own = [_moved(cell, skill + random.normal(0, spread / 2), spread / 3, random) for cell in cells]
            scores.append({"cells": [cell.shown() for cell in own], "measured": store.save(own), "unchanged": 0})
        teams = {name: Team(challenge_id=phase.challenge_id, name=name, folded_name=name) for name, _, _ in entries}
        start = datetime.now(UTC) - timedelta(minutes=len(entries))
        sent = [
            Submission(phase=phase, team=teams[team], name=name, external_data=outside, status="scored")
            for team, name, outside in entries
        ]
        for at, submission in enumerate(sent):
            submission.created_at = start + timedelta(minutes=at)
        db.add_all(sent)
        db.flush()
        db.add_all(Score(submission_id=each.id, key=score.key, **own) for each, own in zip(sent, scores, strict=True))
        db.commit()
    engine.dispose()


def _moved(cell, by, noise, random):
    moved = None if cell.resamples is None else cell.resamples + random.normal(by, noise, len(cell.resamples))
    moved = moved if moved is None else moved.astype(np.float32)
    per_class = {name: float(np.clip(value + by, 0, 1)) for name, value in cell.per_class.items()}
    return replace(cell, value=cell.value + by, resamples=moved, per_class=per_class)


def crowded(small, count):
    """Applies the challenge, with that many entries on its detector track, every third with outside data."""
    team = small.apply(dataset={"release": "everything"}, tracks={"restore": None}).team("Real")
    half = small.predict(team, names=small.names[::2])
    crowd(small, half["id"], [(f"Team {n // 2}", f"net {n}", None if n % 3 else "COCO") for n in range(count - 1)])
    small.predict(team, names=small.names[::2])
    eventually(lambda: len(team.leaderboard(small.detect)["rows"]) == count)
    return team
