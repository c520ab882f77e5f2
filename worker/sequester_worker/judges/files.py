"""The small text files that come with a model."""

import json
from pathlib import Path
from typing import Any

from sequester.errors import Refusal

MAX_TEXT = 4 << 20


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT:
        raise Refusal(f"{path.name} is over {MAX_TEXT >> 20} MB, too large for a model's settings. Is it the weights?")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path.name} is not JSON ({error}). Give the file that was saved with the model.") from None
    if not isinstance(value, dict):
        raise Refusal(f"{path.name} is not a JSON object. Give the file that was saved with the model.")
    return value


def read_names(path: Path) -> list[str]:
    names = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if not names:
        raise Refusal(f"{path.name} is empty. Write one class a line, in the order of the model's outputs.")
    return names
