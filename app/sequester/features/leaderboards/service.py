"""Reads stored boards. What is computed from one is kept in memory until it changes."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.features.challenges.models import Phase
from sequester.features.leaderboards.columns import Summary, summaries
from sequester.features.leaderboards.models import Board
from sequester.features.leaderboards.rows import Rows
from sequester.features.leaderboards.schemas import Leaderboard, OutsideData, Winners
from sequester.features.leaderboards.tables import Column
from sequester.features.submissions import visibility
from sequester.features.submissions.entries import counts
from sequester.features.submissions.models import FINAL, Submission
from sequester.features.teams.roles import Caller

T = TypeVar("T")
# With the version of its board, these change whenever anything that is read of a phase does.
STAMP = (Phase.id, Phase.current_id, Phase.version, Phase.live, Phase.revealed_at)
ROWS = {None: Board.rows, "with": Board.rows_with, "without": Board.rows_without}

_kept: dict[Hashable, tuple[Hashable, Any]] = {}


class Ready:
    """A board as it is served, and as the pages read it. Shared between requests."""

    def __init__(self, phase: Phase, partial: bool, rows: bytes = b"[]", pending: int = 0, failed: int = 0) -> None:
        track, part = phase.plan.track, (phase.plan.public if partial else phase.plan).part
        board = Leaderboard(phase.sealed, pending, failed, track.decimals, track.outputs, part, rows=[])
        self.body = b"".join([msgspec.json.encode(board).removesuffix(b"[]}"), rows, b"}"])
        self.etag = f'"{hashlib.sha256(self.body).hexdigest()[:32]}"'
        self.rows = Rows(memoryview(self.body)[-len(rows) - 1 : -1])
        self.board = replace(board, rows=self.rows)

    @cached_property
    def columns(self) -> dict[Column, Summary]:
        return summaries(self.board)


def kept(db: Session, phase: Phase, name: Hashable, make: Callable[[], T]) -> T:
    """Cache `make()` until the phase changes. The stamp is read first, so no value is older than its stamp."""
    stamp = (*(getattr(phase, column.key) for column in STAMP), _version(db, phase))
    found = _kept.get((phase.id, name))
    if found is None or found[0] != stamp:
        found = _kept[phase.id, name] = stamp, make()
    value: T = found[1]
    return value


def _version(db: Session, phase: Phase) -> int | None:
    return db.scalar(select(Board.version).filter_by(plan_id=phase.current_id))


def ready(
    db: Session, caller: Caller, phase: Phase, outside_data: OutsideData | None = None, *, public: bool = False
) -> Ready:
    """Return the board that the caller may see. A sealed one has no rows, as even their order is secret.

    `public` asks for the board that teams have before the reveal, whatever more the caller may see.
    """
    allowed = visibility.permissions(caller, phase)
    partial = allowed.partial or (public and phase.plan.withholds)
    if not allowed.cells:
        return Ready(phase, partial)

    def stored(side: OutsideData | None) -> Ready | None:
        return kept(db, phase, (side, partial), lambda: _load(db, phase, partial, side))

    return stored(outside_data) or stored(None) or Ready(phase, partial)


def _load(db: Session, phase: Phase, partial: bool, side: OutsideData | None) -> Ready | None:
    stored = select(ROWS[side], Board.pending, Board.failed).filter_by(plan_id=phase.current_id, partial=partial)
    rows, pending, failed = db.execute(stored).first() or (None, 0, 0)
    return Ready(phase, partial, rows, pending, failed) if rows else None


def winners(db: Session, caller: Caller, phase: Phase, outside_data: OutsideData | None = None) -> Winners:
    """Return the first two teams. None is named from a public part, or while an entry could change the order."""
    unfinished = select(Submission.id).where(
        Submission.phase_id == phase.id, Submission.status.not_in(FINAL), ~Submission.sample_only, counts
    )
    if phase.state != "closed" or db.scalar(unfinished.limit(1)) or _version(db, phase) != phase.version:
        return Winners(None, None)
    if not phase.revealed_at and phase.plan.outdated:  # no worker has started since the upgrade
        return Winners(None, None)
    shown = ready(db, caller, phase, outside_data)
    if shown.board.pending or shown.board.part == "public":
        return Winners(None, None)
    teams = {rank: team for team, rank in shown.rows.ranks().items()}
    return Winners(teams.get(1), teams.get(2))
