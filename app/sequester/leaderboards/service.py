"""Reads stored boards. What is made of one is kept in memory for as long as it stands."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.challenges.models import Phase
from sequester.leaderboards.models import Board
from sequester.leaderboards.schemas import Row
from sequester.leaderboards.views import BoardView, OutsideData, Winners
from sequester.scoring.cells import Measured
from sequester.scoring.standings import Entry, rank
from sequester.submissions import visibility
from sequester.submissions.entries import counts
from sequester.submissions.models import FINAL, Submission
from sequester.teams.roles import Viewer

T = TypeVar("T")
# With the version of its board, these change whenever anything that is read of a phase does.
STAMP = (Phase.id, Phase.current_id, Phase.version, Phase.live, Phase.revealed_at)

_kept: dict[Hashable, tuple[Hashable, Any]] = {}


@dataclass(frozen=True)
class Ready:
    body: bytes  # a `BoardView`
    etag: str


def kept(db: Session, phase: Phase, name: Hashable, make: Callable[[], T]) -> T:
    """The stamp is read before `make` runs, so that a value is never older than its stamp."""
    stamp = (*(getattr(phase, column.key) for column in STAMP), _version(db, phase))
    found = _kept.get((phase.id, name))
    if found is None or found[0] != stamp:
        found = _kept[phase.id, name] = stamp, make()
    value: T = found[1]
    return value


def _version(db: Session, phase: Phase) -> int | None:
    return db.scalar(select(Board.version).filter_by(plan_id=phase.current_id))


def ready(
    db: Session, viewer: Viewer, phase: Phase, outside_data: OutsideData | None = None, *, public: bool = False
) -> Ready:
    """While a board is sealed it has no rows at all, as even their order would tell.

    `public` asks for the board that teams have before the reveal, whatever more the viewer may see.
    """
    allowed = visibility.sight(viewer, phase)
    partial = allowed.partial or (public and phase.plan.withholds)
    if not allowed.cells:
        return _ready(phase, partial, 0, [])
    return kept(db, phase, (outside_data, partial), lambda: _load(db, phase, partial, outside_data))


def _load(db: Session, phase: Phase, partial: bool, outside_data: OutsideData | None) -> Ready:
    stored = db.execute(select(Board.pending, Board.rows).filter_by(plan_id=phase.current_id, partial=partial)).first()
    pending, rows = stored or (0, b"[]")
    if outside_data is None:
        return _ready(phase, partial, pending, msgspec.Raw(rows))
    declared = outside_data == "with"
    side = [r for r in msgspec.json.decode(rows, type=list[Row]) if not r.team or bool(r.external_data) == declared]
    return _ready(phase, partial, pending, _ranked_again(db, phase, side))


def _ready(phase: Phase, partial: bool, pending: int, rows: list[Row] | msgspec.Raw) -> Ready:
    track, part = phase.plan.track, (phase.plan.public if partial else phase.plan).part
    about = {"sealed": phase.sealed, "pending": pending, "decimals": track.decimals, "outputs": track.outputs}
    body = msgspec.json.encode(about | {"part": part, "rows": rows})
    return Ready(body, f'"{hashlib.sha256(body).hexdigest()[:32]}"')


def _ranked_again(db: Session, phase: Phase, rows: list[Row]) -> list[Row]:
    """The rules compare published values, so those suffice. Rank ranges would need the resamples, and are left out."""
    retries = select(Submission).where(Submission.phase_id == phase.id, Submission.original_id.is_not(None))
    order = {each.id: each.order for each in db.scalars(retries)}
    entries = [
        Entry(
            str(at),
            row.team,
            row.name,
            order.get(row.submission, row.submission),
            [Measured(cell.judge, cell.collection, cell.metric, cell.value, groups=0) for cell in row.cells],
        )
        for at, row in enumerate(rows)
    ]
    ranked = []
    for standing in rank(entries, phase.plan.track):
        row = rows[int(standing.key)]
        cells = [replace(old, point=new.point) for old, new in zip(row.cells, standing.cells, strict=True)]
        ranked.append(replace(row, rank=standing.rank, rank_range=None, points=standing.points, cells=cells))
    return ranked


def board(
    db: Session, viewer: Viewer, phase: Phase, outside_data: OutsideData | None = None, *, public: bool = False
) -> BoardView:
    """Shared between requests: do not change it."""
    return _decoded(ready(db, viewer, phase, outside_data, public=public).body)


@lru_cache(maxsize=4)
def _decoded(body: bytes) -> BoardView:
    return msgspec.json.decode(body, type=BoardView)


def winners(db: Session, viewer: Viewer, phase: Phase, outside_data: OutsideData | None = None) -> Winners:
    """Nobody is named while an entry that was sent in time could still change the order, or by a public part."""
    unfinished = select(Submission.id).where(
        Submission.phase_id == phase.id, Submission.status.not_in(FINAL), ~Submission.sample_only, counts
    )
    if phase.state != "closed" or db.scalar(unfinished.limit(1)) or _version(db, phase) != phase.version:
        return Winners(None, None)
    shown = board(db, viewer, phase, outside_data)
    teams = {row.rank: row.team for row in shown.rows if not shown.pending and shown.part != "public"}
    return Winners(teams.get(1), teams.get(2))


def details_json(db: Session, viewer: Viewer, phase: Phase) -> bytes:
    """A `LeaderboardDetails`."""
    visibility.require_details(viewer, phase)
    partial = visibility.sight(viewer, phase).partial
    return db.scalar(select(Board.details).filter_by(plan_id=phase.current_id, partial=partial)) or b'{"rows":[]}'
