"""Tables as CSV downloads, in which no user's text is taken for a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from fastapi import Response


def csv_response(rows: Iterable[Sequence[object]], name: str) -> Response:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(text.getvalue().encode("utf-8-sig"), media_type="text/csv", headers=headers)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and normalize("NFKC", cell).lstrip().startswith(tuple("=+-@")) else cell
