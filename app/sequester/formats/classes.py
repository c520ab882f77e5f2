"""One table of `image class`. The whole image is the crop."""

from collections.abc import Sequence
from pathlib import Path

from sequester.errors import Refusal
from sequester.formats import text
from sequester.formats.findings import Findings, quoted
from sequester.formats.names import ImageNames
from sequester.formats.superclasses import Superclasses

HEADINGS = ("class", "label", "category", "superclass", "ug2class", "classname", "synset")


def read(file: Path, names: Sequence[str], superclasses: Superclasses, findings: Findings) -> dict[str, str | None]:
    """The class of each image that has a row; None where that row has a problem."""
    finder = ImageNames(names)
    found: dict[str, str | None] = {}
    with findings.at(file.name):
        rows = list(text.table(file))
        header = next((place for place, (_, cells) in enumerate(rows[:10]) if _is_header(cells)), -1)
        if not rows[header + 1 :]:
            raise Refusal("It has no rows, so nothing can be scored. Rows are: image, class.")
        for line, cells in rows[header + 1 :] if names else ():
            with findings.at(f"{file.name}, line {line}"):
                name = names[finder.find(cells[0])]
                earlier = found.setdefault(name, None)
                if len(cells) < 2:
                    raise Refusal(f"{quoted(cells[0])} has no class after it.")
                label = superclasses.find(" ".join(cells[1:]))
                if earlier not in (None, label):
                    raise Refusal(f"{name!r} is {label} here and {earlier} above. An image has one class.")
                found[name] = label
    return found


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and "".join(filter(str.isalnum, cells[1].lower())) in HEADINGS
