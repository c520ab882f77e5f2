"""Password hashing with Argon2id."""

import secrets
import threading
import unicodedata
from functools import cache

from pwdlib import PasswordHash

_argon2 = PasswordHash.recommended()
_slots = threading.Semaphore(4)  # each hash takes 64 MiB


def _bytes(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode()  # keyboards differ in how they compose accents


def hashed(password: str) -> str:
    with _slots:
        return _argon2.hash(_bytes(password))


@cache
def _dummy_hash() -> str:
    return hashed(secrets.token_hex())


def matches(password: str, stored: str | None) -> bool:
    """Return whether the password matches. It takes equally long if there is no account or no password."""
    against = stored or _dummy_hash()
    with _slots:
        return _argon2.verify(_bytes(password), against)
