"""What every route shares: the request's transaction, and paging."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict
from sqlalchemy import Select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from sequester.infra.database import transaction

API = "/api/v1"
T = TypeVar("T")
Id = Annotated[int, Path(ge=0, lt=2**31)]
Name = Annotated[str, Path(pattern=r"^[^\x00]*$", max_length=200)]
Wait = Annotated[float, Query(ge=0, le=60, description="Seconds to hold the answer back until the work is done")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


async def _seat(request: Request) -> AsyncIterator[None]:
    # A request keeps its connection between threads. Were there more requests than connections, every thread could
    # end up waiting for a connection whose owner waits for a thread.
    async with request.app.state.seats:
        yield


def _session(_: Annotated[None, Depends(_seat, scope="function")]) -> Iterator[Session]:
    with transaction() as db:
        yield db


Db = Annotated[Session, Depends(_session, scope="function")]  # commits before the response is sent


async def in_transaction(work: Callable[[Session], T]) -> T:
    """Run a short transaction for a route that streams or waits, and so must not hold a connection throughout."""

    def run() -> T:
        with transaction() as db:
            return work(db)

    return await run_in_threadpool(run)


async def until(done: Callable[[Session], bool], seconds: float) -> None:
    """Poll often at first and then less and less, which adds about a twentieth to any wait."""
    start = time.monotonic()
    while (waited := time.monotonic() - start) < seconds and not await in_transaction(done):
        await asyncio.sleep(min(max(waited / 20, 0.008), 0.5))


def csv_download(content: bytes, name: str) -> Response:
    return Response(content, media_type="text/csv", headers={"Content-Disposition": f'attachment; filename="{name}"'})


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: int | None  # pass it as `before` to get the following page


class Paging(BaseModel):
    before: int | None = None
    limit: int = 100

    def rows(self, db: Session, query: Select[Any], id_column: Any) -> tuple[Sequence[Any], int | None]:
        """Return one page of rows, the newest first, and where the next page starts."""
        if self.before is not None:
            query = query.where(id_column < self.before)
        rows = db.scalars(query.order_by(id_column.desc()).limit(self.limit + 1)).all()
        return rows[: self.limit], rows[self.limit - 1].id if len(rows) > self.limit else None


async def _paging(
    before: Annotated[int | None, Query(ge=0, lt=2**31)] = None, limit: Annotated[int, Query(ge=1, le=500)] = 100
) -> Paging:
    return Paging(before=before, limit=limit)


Paged = Annotated[Paging, Depends(_paging)]
