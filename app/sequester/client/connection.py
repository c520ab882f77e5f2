"""HTTP to one server, with a token, retries and the API's error shape."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx

from sequester.errors import Refusal, Unavailable

PATIENCE_SECONDS = 120  # long enough for a restart of the server or its database
TEMPORARY = (502, 503, 504)


class ServerRefusal(Refusal):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Busy(Unavailable):
    pass


class Connection:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise Refusal(f"{url!r} is not a server's address. It starts with https:// or http://.")
        if token and not (token.isascii() and token.isprintable()):
            raise Refusal("That token has characters that no token has. Copy it again.")
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        # Checking a large image takes the server minutes. Loading certificates takes 20 ms, which plain HTTP can spare.
        timeout, verify = httpx.Timeout(3600, connect=10), self.url.startswith("https")
        try:
            self.http = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=timeout, verify=verify)
        except httpx.InvalidURL as error:
            raise Refusal(f"{url!r} is not a server's address: {error}.") from error
        self._answered = False

    def once(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Send a request once. Raise `Unavailable` if trying again may help."""
        try:
            response = self.http.request(method, path, **options)
        except httpx.TransportError as error:
            raise Unavailable(f"Cannot reach {self.url}: {error}.") from error
        self._answered = True
        return self.checked(response)

    def checked(self, response: httpx.Response) -> httpx.Response:
        if response.is_success:
            return response
        if response.has_redirect_location:  # as a proxy sends from http:// to https://
            target = response.url.join(response.headers["Location"]).join("/")
            raise ServerRefusal(response.status_code, f"{self.url} redirects to {target}. Use that address.")
        try:
            response.read()
            message = response.json()["error"]["message"]
        except (ValueError, KeyError, TypeError):
            message = f"{self.url} answered {response.status_code} {response.reason_phrase}. Is it a Sequester server?"
        if response.status_code == 423:
            raise Busy(message)
        raise (
            Unavailable(message) if response.status_code in TEMPORARY else ServerRefusal(response.status_code, message)
        )

    def is_up(self) -> bool:
        try:
            return self.http.get(f"{self.url}/healthz").is_success
        except httpx.TransportError:
            return False

    def pauses(self) -> Iterator[float]:
        """Yield the pauses between tries. There are none if the server never answered: the address is likely wrong."""
        deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.1
        while self._answered and time.monotonic() < deadline:
            yield pause
            pause = min(pause * 2, 3)

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        pauses = self.pauses()
        while True:
            try:
                return self.once(method, path, **options)
            except Busy:  # with an earlier try of this request, which may take minutes
                time.sleep(1)
                pauses = self.pauses()
            except Unavailable:
                if (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)

    def get(self, path: str, **params: Any) -> Any:
        return self.request("GET", path, params=params).json()

    def post(self, path: str, body: object = None, **options: Any) -> Any:
        response = self.request("POST", path, json=body, **options)
        return response.json() if response.content else None

    def save(self, path: str, target: Path) -> None:
        """Write the response to a file, which gets its name only when it is complete."""
        part = Path(f"{target}.part")
        try:
            with self.http.stream("GET", path) as response:
                self.checked(response)
                with part.open("wb") as file:
                    file.writelines(response.iter_bytes())
        except httpx.TransportError as error:
            part.unlink(missing_ok=True)
            raise Unavailable(f"The download from {self.url} failed: {error}. Try again.") from error
        except OSError as error:
            raise Refusal(f"Cannot write {target}: {error.strerror}.") from error
        part.replace(target)

    def pages(self, path: str, **params: Any) -> Iterator[Any]:
        page = self.get(path, limit=500, **params)
        yield from page["items"]
        while page["next"] is not None:
            page = self.get(path, limit=500, before=page["next"], **params)
            yield from page["items"]
