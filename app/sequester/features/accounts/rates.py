"""Limits on how often something may be asked for. They are counted in the memory of the API process."""

import ipaddress
import math
import threading
import time
from typing import Annotated, Literal

from fastapi import Depends, Request
from limits import parse_many
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from sequester.errors import OverQuota
from sequester.features.accounts.settings import account_settings

Kind = Literal["sign_in", "password", "sign_up", "recipient", "invitation", "upload"]
WORDS: dict[Kind, str] = {
    "sign_in": "sign-ins from your network",
    "password": "tries at this account's password",
    "sign_up": "sign-ups and resets from your network",
    "recipient": "links for this e-mail address",
    "invitation": "invitations",
    "upload": "uploads started",
}

_limiter = FixedWindowRateLimiter(MemoryStorage())
_lock = threading.Lock()  # that storage can lose a count, or start its timer twice, when threads use it at once


class TooOften(OverQuota):
    def __init__(self, kind: Kind, seconds: int) -> None:
        wait = f"{seconds} seconds" if seconds < 120 else f"{math.ceil(seconds / 60)} minutes"
        super().__init__(f"There were too many {WORDS[kind]}. Try again in {wait}.")
        self.headers = {"Retry-After": str(seconds)}


def spend(kind: Kind, *who: str) -> None:
    for rate in parse_many(getattr(account_settings(), f"{kind}_rate")):
        with _lock:
            if _limiter.hit(rate, kind, *who):
                continue
            resets = _limiter.get_window_stats(rate, kind, *who).reset_time
        raise TooOften(kind, max(2, math.ceil(resets - time.time())))


async def _network(request: Request) -> str:
    host = request.client.host if request.client else ""
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return host
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))  # one host has a /64


Network = Annotated[str, Depends(_network)]
