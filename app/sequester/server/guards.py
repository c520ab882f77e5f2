"""What holds for every request: a limit on its body, and the headers that keep a browser safe."""

import re

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sequester.features.accounts import browser

MAX_BODY = 1 << 20
# These count their own bytes. FastAPI's `max_body_size` is not used, as it refuses in plain text.
STREAMED = re.compile(r"/api/v1/challenges/[^/]+/uploads(/[^/]+)?|/v2/.+/blobs/uploads/.*")
HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]


def _headers(request: Request) -> list[tuple[bytes, bytes]]:
    """Return the default headers. A route's own header of the same name wins."""
    headers, path = list(HEADERS), request.scope["path"]
    if path.startswith("/static/"):
        headers.append((b"cache-control", b"max-age=300"))  # a browser's own guess could outlast an upgrade by days
    else:
        personal = "authorization" in request.headers or browser.csrf(request) or path.startswith("/link/")
        headers += [(b"cache-control", b"no-store" if personal else b"no-cache"), (b"vary", b"Authorization, Cookie")]
    if browser.is_secure(request):
        headers.append((b"strict-transport-security", b"max-age=31536000"))
    return headers


class Guards:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received = 0

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY:
                raise HTTPException(413, f"A request may have {MAX_BODY:,} bytes. Send files as uploads")
            return message

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message.get("headers", ()))
                added = [pair for pair in _headers(Request(scope)) if pair[0] not in own]
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        return await self.app(scope, receive if STREAMED.fullmatch(scope["path"]) else limited, guarded)
