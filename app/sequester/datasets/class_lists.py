"""A list of class names: one a line, or the `names` of a YOLO data.yaml."""

from pathlib import Path

import yaml

from sequester.datasets import text
from sequester.datasets.findings import Findings, quoted
from sequester.datasets.names import name_key
from sequester.errors import Refusal


def read(file: Path, findings: Findings) -> list[str]:
    """Return the class names in the file, or an empty list if the file has a problem."""
    with findings.at(file.name):
        content = text.read(file)
        classes = _from_yaml(content) if file.suffix.lower() in (".yaml", ".yml") else _from_lines(content)
        if not classes:
            raise Refusal("It names no class.")
        check_distinct(classes)
        return classes
    return []


def check_distinct(classes: list[str]) -> None:
    seen = set()
    for name in classes:
        if not name:
            raise Refusal("A class has an empty name. Give it one.")
        if name_key(name) in seen:
            raise Refusal(f"It names the class {quoted(name)} twice. Give each class its own name.")
        seen.add(name_key(name))


def _from_lines(content: str) -> list[str]:
    classes: list[str] = []
    gap = None
    for number, line in enumerate(content.splitlines(), 1):
        name = " ".join(line.split()).strip(',;" ')
        if not name:
            gap = number if classes else None
        elif gap:
            raise Refusal(f"Line {gap} is empty, so the numbers of the classes after it are unclear. Remove it.")
        elif not name.startswith("# "):
            classes.append(name)
    return classes


def _from_yaml(content: str) -> list[str]:
    try:
        document = yaml.load(content, yaml.BaseLoader)  # every value stays text, so a class may be called "no"
    except (yaml.YAMLError, RecursionError) as error:
        raise Refusal(f"It is not YAML: {' '.join(str(error).split())}") from None
    names = document.get("names") if isinstance(document, dict) else None
    if isinstance(names, dict):
        names = [names.get(str(number)) for number in range(len(names))]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise Refusal("It needs `names`: a list of classes, or classes numbered from 0 without a gap.")
    return [" ".join(name.split()) for name in names]
