"""Text files as people and spreadsheets save them: rows of numbers, and tables of names."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from sequester.datasets.findings import Findings, quoted
from sequester.errors import Refusal
from sequester.values import Floats

SUFFIXES = (".txt", ".csv", ".tsv")
MAX_BYTES = 1 << 30
COMMENTS = ("# ", "sep=")
Line = tuple[int, str]

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
EMPTY_CELL = re.compile(r"[,;] ?[,;]")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
HEADINGS = {
    "image": "image imagename imageid item file filename path stem folder video",
    "class": "class classname classid label category superclass ug2class synset",
    "score": "score conf confidence probability",
    "x1": "x1 xmin left x",
    "y1": "y1 ymin top y",
    "x2": "x2 xmax right",
    "y2": "y2 ymax bottom",
    "cx": "cx xc xcenter centerx",
    "cy": "cy yc ycenter centery",
    "w": "w width",
    "h": "h height",
}
COLUMN = {word: column for column, words in HEADINGS.items() for word in words.split()}


@dataclass(frozen=True)
class Rows:
    lines: list[int]
    names: list[str]  # what stands before the numbers, if anything does
    values: Floats


def content(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise Refusal(f"It is larger than {MAX_BYTES >> 30} GB, the limit for one file of labels.")
        return file.read_bytes()
    except OSError as error:
        raise Refusal(f"It cannot be read: {error.strerror}.") from None


def decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal(f"Line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def read(file: Path) -> str:
    return decode(content(file))


def filled(text: str) -> list[Line]:
    stripped = enumerate(map(str.strip, text.splitlines()), 1)
    return [(number, line) for number, line in stripped if line and not line.startswith(COMMENTS)]


def number_lines(text: str, *layouts: str) -> list[Line]:
    """Return the lines that hold data, with white space between their fields. A header must name one of the layouts."""
    lines = filled(text)
    if any(mark in text for mark in ',;"'):
        lines = _spaced(lines)
    for place, (number, line) in enumerate(lines[:10]):
        if _count_numbers(line.split()[-4:]) == 4:
            break
        words = list(map(heading, line.split()))
        if sum(word in HEADINGS for word in words) >= 4 and not _count_numbers(words):
            if " ".join(words).replace("name", "class").removesuffix(" difficult") not in layouts:
                raise Refusal(f"Line {number} names the columns {quoted(line)}. They must be: {layouts[0]}.")
            if all(_count_numbers(above.split()) < 4 for _, above in lines[:place]):
                return lines[place + 1 :]
    return lines


def heading(cell: str) -> str:
    """Return the standard name of the column that a header cell names."""
    word = "".join(filter(str.isalnum, cell.lower()))
    return COLUMN.get(word, word)


def _count_numbers(words: Sequence[str]) -> int:
    return sum(1 for word in words if NUMBER.fullmatch(word))


def _spaced(lines: list[Line]) -> list[Line]:
    """Return the lines with spaces between their fields.

    A comma is a decimal mark if something else already separates a box's four numbers. Otherwise it is a separator.
    """
    spaced = []
    commas: list[Line] = []
    for number, line in lines:
        if EMPTY_CELL.search(line.strip(",; ")):
            raise Refusal(f"Line {number} has an empty cell: {quoted(line)}. Fill it in, or remove its column.")
        words = line.replace(";", " ").replace('"', " ").split()
        if len(words) < 4 or _count_numbers([word for word in words if not word.endswith(",")]) < 4:
            words = " ".join(words).replace(",", " ").split()
        for place, word in enumerate(words):
            if "," in word and NUMBER.fullmatch(word):
                commas.append((number, word))
                words[place] = word.replace(",", ".")
        if fields := " ".join(words).replace(",", " ").strip():
            spaced.append((number, fields))
    if commas and all(THOUSANDS.fullmatch(word) for _, word in commas):
        number, word = commas[0]
        raise Refusal(f"Line {number}: {word} could be {word.replace(',', '')} or {word.replace(',', '.')}. Write one.")
    return spaced


def rows(lines: Sequence[Line], layout: str, where: str, findings: Findings) -> Rows:
    """Parse rows of numbers, after a class if the layout starts with one. Other lines become problems."""
    width = len(layout.split())
    named = layout.startswith("class ")
    numbers = width - named
    fields = [line.rsplit(None, numbers) for _, line in lines]
    try:
        if set(map(len, fields)) - {width}:
            raise ValueError
        flat = list(chain.from_iterable(fields))
        names = flat[::width] if named else []
        if named:
            del flat[::width]
        values = np.fromiter(map(float, flat), float, len(flat)).reshape(-1, numbers)
    except ValueError:
        valid = []
        for (number, line), row in zip(lines, fields, strict=True):
            if len(row) == width and all(map(is_number, row[named:])):
                valid.append((number, line))
            else:
                findings.problems.append(f"{where}, line {number}: {quoted(line)} is not a row of: {layout}.")
        return rows(valid, layout, where, findings)
    return Rows([number for number, _ in lines], names, values)


def is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def table(file: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows that are not empty, split at the tabs, semicolons, commas or spaces that most lines have."""
    text = read(file)
    lines = [line for _, line in filled(text)]
    delimiter = next((mark for mark in "\t;,|" if 2 * sum(mark in line for line in lines) > len(lines)), " ")
    reader = csv.reader(text.splitlines(keepends=True), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith(COMMENTS):
                yield reader.line_num, cells
    except csv.Error as error:
        raise Refusal(f"Line {reader.line_num} is not a row of a table: {error}.") from None
