"""A colour table, which gives each class the colour that it has in the masks."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from sequester.datasets import text
from sequester.datasets.findings import Findings, quoted
from sequester.errors import Refusal
from sequester.values import Ints

COLOUR = r"(#[0-9a-fA-F]{6}|\d{1,3} \d{1,3} \d{1,3})"
NAME = r"([^\W\d](?:.*\D)?|[^\W\d]\S*)"  # it cannot end in a number by itself, which could be a level
HEADINGS = {"name": "class", "r": "red", "g": "green", "b": "blue"}
COLUMNS = ("class", "red", "green", "blue")


def read_table(file: Path, findings: Findings) -> dict[int, str]:
    """Return the class of each colour, as 0xRRGGBB, in the order of the rows. A class may have several."""
    table: dict[int, str] = {}
    with findings.at(file.name):
        for line, name, written in _by_header(file) or _by_form(file):
            levels = [*bytes.fromhex(written[1:])] if re.fullmatch("#[0-9a-fA-F]{6}", written) else _levels(written)
            if not name or len(levels) != 3:
                raise Refusal(f"Line {line} is not a class with its red, green and blue, each from 0 to 255.")
            if (first := table.setdefault(int.from_bytes(bytes(levels)), name)) != name:
                raise Refusal(f"Line {line} gives {quoted(name)} the colour of {quoted(first)}. Give it another.")
        if not table:
            raise Refusal("It names no colour. Rows are: class, red, green, blue.")
    return table


def _by_header(file: Path) -> list[tuple[int, str, str]]:
    """Return each row's line, class and colour, if a header names the columns."""
    for _, cells in (rows := text.table(file)):
        headings = [HEADINGS.get(word, word) for word in map(text.heading, cells)]
        if set(COLUMNS) <= set(headings):
            named = ((line, dict(zip(headings, own, strict=False))) for line, own in rows)
            return [(at, row.get("class", ""), " ".join(row.get(key, "") for key in COLUMNS[1:])) for at, row in named]
    return []


def _by_form(file: Path) -> list[tuple[int, str, str]]:
    """Do the same where the class stands before or after the colour. A title or a header above is passed over."""
    rows: list[tuple[int, str, str]] = []
    for line, written in text.filled(text.read(file)):
        words = " ".join(re.sub(r'[,;:"()\[\]|]', " ", written).split())
        if row := re.fullmatch(f"{NAME} {COLOUR}", words):
            rows.append((line, row[1], row[2]))
        elif row := re.fullmatch(f"{COLOUR} {NAME}", words):
            rows.append((line, row[2], row[1]))
        elif words and (rows or len(re.findall(r"\b\d+\b", words)) > 1):
            rows.append((line, "", ""))
    return rows


def _levels(written: str) -> list[int]:
    levels = [float(word) if text.is_number(word) else -1 for word in written.split()]
    return [int(level) for level in levels] if all(level in range(256) for level in levels) else []


def numbers_in(image: Image.Image, numbers: Mapping[int, int]) -> Ints:
    """Return the number that each pixel's colour stands for."""
    rgb = np.asarray(image.convert("RGB"), np.int32)
    packed, known = rgb[..., 0] << 16 | rgb[..., 1] << 8 | rgb[..., 2], np.array(sorted(numbers))
    places = known.searchsorted(packed).clip(max=len(known) - 1)
    if len(unknown := np.argwhere(known[places] != packed)):
        row, column = unknown[0]
        raise Refusal(
            f"It has the colour {' '.join(map(str, rgb[row, column]))}, first at x = {column}, y = {row}, which is not "
            "in `colours`. Add it there, or check that the mask was not resized smoothly."
        )
    return np.asarray(np.take([numbers[colour] for colour in known.tolist()], places))
