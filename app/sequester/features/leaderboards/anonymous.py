"""Boards for readers who are not signed in, who are most of a server's load."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from sqlalchemy import bindparam, select
from sqlalchemy.exc import OperationalError
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from sequester.errors import Refusal
from sequester.features.accounts.browser import SESSION
from sequester.features.challenges import service as challenges
from sequester.features.challenges.api import PHASE
from sequester.features.challenges.models import Challenge, Phase
from sequester.features.leaderboards import service as leaderboards
from sequester.features.leaderboards.api import respond
from sequester.features.leaderboards.models import Board
from sequester.features.leaderboards.schemas import OutsideData
from sequester.features.leaderboards.service import STAMP, Ready
from sequester.features.teams.roles import identify
from sequester.infra.database import engine, transaction
from sequester.infra.http import API

T = TypeVar("T")
Key = tuple[str, str, str, OutsideData | None]  # challenge, track, phase, side

_PATH = re.compile(API + re.sub(r"{\w+}", "([-_.0-9A-Za-z]{1,200})", PHASE) + "/leaderboard")
_SIDES: dict[bytes, OutsideData | None] = {b"": None, b"outside_data=with": "with", b"outside_data=without": "without"}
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
        self._lock = asyncio.Lock()
        self._next: asyncio.Task[T] | None = None

    async def __call__(self) -> T:
        self._next = self._next or asyncio.create_task(self._run())
        return await asyncio.shield(self._next)

    async def _run(self) -> T:
        async with self._lock:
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
                caller = identify(db, challenge, None)
                found = challenges.phase(db, caller.challenge, track, phase)
                self._held = stamp, leaderboards.ready(db, caller, found, outside_data)
        return self._held[1]


class Shortcut:
    """Answers ahead of FastAPI, whose routing and dependencies cost several times as much as the answer itself.

    Whatever it does not know, refusals included, it leaves to the board's ordinary route.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._readers: dict[Key, Shared[Ready]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope.get("method") == "GET" and (path := _PATH.fullmatch(scope["path"])):
            headers, query = Headers(scope=scope), scope["query_string"]
            if query in _SIDES and "authorization" not in headers and SESSION not in headers.get("cookie", ""):
                with suppress(Refusal, OperationalError):
                    answer = respond(await self._read((path[1], path[2], path[3], _SIDES[query])), headers)
        await answer(scope, receive, send)

    async def _read(self, key: Key) -> Ready:
        if key not in self._readers:
            self._readers[key] = Shared(_Latest(key))
        try:
            return await self._readers[key]()
        except Exception:
            self._readers.pop(key, None)  # or asking for boards that do not exist would fill the memory
            raise
