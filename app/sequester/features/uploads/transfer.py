"""The slow parts of sending, done so that other requests do not wait for them."""

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request
from starlette.requests import ClientDisconnect

from sequester.errors import TooLarge
from sequester.features.uploads import storage, uploads
from sequester.features.uploads.models import Upload

T = TypeVar("T")
SILENCE_SECONDS = 30  # a connection that died without a word must let go of its upload

_readers, _writers = CapacityLimiter(32), CapacityLimiter(32)
_turns: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(2))


async def in_thread(owner: str, work: Callable[[], T]) -> T:
    """Run work that reads whole files, in threads that requests do not use. No owner can take all of them."""
    async with _turns[owner]:
        return await to_thread.run_sync(work, limiter=_readers)


async def receive(
    request: Request, upload: Upload, at: int, lengthen: Callable[[int], Awaitable[int]] | None = None
) -> bool:
    """Append whatever arrives, and return whether the body came to its end.

    `lengthen` makes room for that many bytes.
    """
    storage.require_disk(0)
    length, chunks, ended = upload.length, request.stream(), True
    with uploads.appending(upload, at) as file:
        try:
            while chunk := await _next(chunks):
                if (end := file.tell() + len(chunk)) > length:
                    if lengthen is None:
                        raise TooLarge(f"That is more than the {length:,} bytes that this upload may have.")
                    length = await lengthen(end)
                await to_thread.run_sync(file.write, chunk, limiter=_writers)
        except (ClientDisconnect, TimeoutError):
            ended = False
        file.flush()
        await to_thread.run_sync(os.fsync, file.fileno(), limiter=_writers)
    return ended


async def _next(chunks: AsyncIterator[bytes]) -> bytes:
    async with asyncio.timeout(SILENCE_SECONDS):
        return await anext(chunks, b"")
