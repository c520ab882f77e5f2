"""Durations, sizes and times, as an organizer writes them."""

import re
from datetime import date, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, ByteSize, Field

SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600}
FEWEST_BYTES = 10**6  # fewer were meant as megabytes or gigabytes


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(s|m|min|h)", value.strip().lower())
    if not match:
        raise ValueError(f'{value!r} is not a duration. Write "90s", "30m" or "2h"')
    return float(match[1]) * SECONDS[match[2]]


def _bytes(value: object) -> object:
    """Refuse a malformed size. Pydantic ignores text after what it can read, so "1,5GB" would be one byte."""
    if isinstance(value, str) and not re.fullmatch(r"\s*\d*\.?\d+\s*[A-Za-z]*\s*", value):
        raise ValueError(f'{value!r} is not a size. Write "512MB", "1.5GB" or "8GiB"')
    return value


def _enough(size: ByteSize) -> ByteSize:
    if size < FEWEST_BYTES:
        raise ValueError(f'that is only {size:,} bytes. Give a unit, as in "8GB"')
    return size


def _moment(value: object) -> object:
    moment = value
    if isinstance(value, str):
        moment = datetime.fromisoformat(value)
    if isinstance(moment, datetime) and moment.tzinfo:
        return moment
    day = moment.strftime("%Y-%m-%d") if isinstance(moment, date) else "2027-03-01"
    raise ValueError(
        f"{value} is a different moment in each time zone. Give a time and an offset: "
        f"{day}T23:59:59Z for UTC, or {day}T23:59:59-12:00 for anywhere on Earth"
    )


Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600), BeforeValidator(_seconds)]
AnyBytes = Annotated[ByteSize, BeforeValidator(_bytes)]
Bytes = Annotated[AnyBytes, AfterValidator(_enough)]
Moment = Annotated[AwareDatetime, BeforeValidator(_moment)]
