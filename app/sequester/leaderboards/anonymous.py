"""Boards for readers who are not signed in, who are most of a server's load."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

from sqlalchemy import bindparam, select

from sequester.challenges import service as challenges
from sequester.challenges.models import Challenge, Phase
from sequester.infra.database import engine, transaction
from sequester.leaderboards import service as leaderboards
from sequester.leaderboards.models import Board
from sequester.leaderboards.service import STAMP, Ready
from sequester.leaderboards.views import OutsideData
from sequester.teams.roles import identify

T = TypeVar("T")
Key = tuple[str, str, str, OutsideData | None]  # challenge, track, phase, side

_STAMP = (
    select(*STAMP, Board.version)
    .join(Challenge, Challenge.id == Phase.challenge_id)
    .outerjoin(Board, Board.plan_id == Phase.current_id)
    .where(Challenge.slug == bindparam("c"), Phase.track == bindparam("t"), Phase.name == bindparam("p"))
    .where(~Phase.removed)
)


class Shared(Generic[T]):
    """Runs `work` in a thread, once for many callers. Each gets the result of a run that began after it called."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._turn = asyncio.Lock()
        self._next: asyncio.Task[T] | None = None

    async def __call__(self) -> T:
        self._next = self._next or asyncio.create_task(self._run())
        return await asyncio.shield(self._next)

    async def _run(self) -> T:
        async with self._turn:
            self._next = None
            return await asyncio.to_thread(self._work)


class _Latest:
    """One board's bytes, loaded again only when its stamp has changed."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self._held: tuple[object, Ready] | None = None

    def __call__(self) -> Ready:
        challenge, track, phase, outside_data = self._key
        with engine().connect() as connection:
            stamp = connection.execute(_STAMP, {"c": challenge, "t": track, "p": phase}).first()
        if stamp is None or self._held is None or self._held[0] != stamp:
            with transaction() as db:
                viewer = identify(db, challenge, None)
                found = challenges.phase(db, viewer.challenge, track, phase)
                self._held = stamp, leaderboards.ready(db, viewer, found, outside_data)
        return self._held[1]


_readers: dict[Key, Shared[Ready]] = {}


async def read(key: Key) -> Ready:
    if key not in _readers:
        _readers[key] = Shared(_Latest(key))
    try:
        return await _readers[key]()
    except BaseException:
        _readers.pop(key, None)  # or asking for boards that do not exist would fill the memory
        raise
