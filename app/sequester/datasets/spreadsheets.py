"""Tables as CSV, in which no user's text is taken for a formula."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from unicodedata import normalize


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    return b"".join(csv_pieces(rows))


def csv_pieces(rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    yield codecs.BOM_UTF8  # Excel needs the mark
    escaped = ([_escaped(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    while some := list(islice(escaped, 1000)):
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(some)
        yield text.getvalue().encode()


@lru_cache(maxsize=1024)
def _escaped(text: str) -> str:
    return f"'{text}" if normalize("NFKC", text).lstrip().startswith(tuple("=+-@")) else text
