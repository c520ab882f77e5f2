"""Durations, sizes and moments, as an organizer writes them."""

import re
from datetime import date, datetime
from typing import Annotated

from pydantic import AwareDatetime, BeforeValidator, ByteSize, Field

SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600}


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(s|m|min|h)", value.strip().lower())
    if not match:
        raise ValueError(f'{value!r} is not a duration. Write "90s", "30m" or "2h"')
    return float(match[1]) * SECONDS[match[2]]


def _bytes(value: object) -> object:
    if isinstance(value, int | float) and value < 1024:
        raise ValueError(f'{value} would mean {value} bytes. Give a unit, as in "{value}GB"')
    return value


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
Bytes = Annotated[ByteSize, BeforeValidator(_bytes)]
Moment = Annotated[AwareDatetime, BeforeValidator(_moment)]
