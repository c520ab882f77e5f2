"""Tables as CSV, in which no user's text is taken for a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from unicodedata import normalize


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and normalize("NFKC", cell).lstrip().startswith(tuple("=+-@")) else cell
