"""The small text files that come with a model."""

import json
from pathlib import Path
from typing import Any

from sequester.datasets import class_lists, text
from sequester.datasets.findings import Findings
from sequester.errors import Refusal

MAX_TEXT = 4 << 20


def read_text(path: Path) -> str:
    _check_size(path)
    try:
        return text.read(path)
    except Refusal as refusal:
        raise Refusal(f"{path.name}: {refusal}") from None


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path.name} is not JSON ({error}). Give the file that was saved with the model.") from None
    if not isinstance(value, dict):
        raise Refusal(f"{path.name} is not a JSON object. Give the file that was saved with the model.")
    return value


def read_names(path: Path) -> list[str]:
    _check_size(path)
    findings = Findings()
    names = class_lists.read(path, findings)
    findings.stop_at_problems()
    return names


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_TEXT:
        raise Refusal(f"{path.name} is over {MAX_TEXT >> 20} MB, too large for a model's settings. Is it the weights?")
