"""One table of `image class`. The whole image is the crop."""

from collections.abc import Sequence
from pathlib import Path

from sequester.datasets import text
from sequester.datasets.findings import Findings, quoted
from sequester.datasets.names import ImageNames
from sequester.errors import Refusal
from sequester.tasks.classification.superclasses import Superclasses


def read(file: Path, names: Sequence[str], superclasses: Superclasses, findings: Findings) -> dict[str, str | None]:
    """Return the class of each image that has a row, or None if that row has a problem."""
    finder = ImageNames(names)
    found: dict[str, str | None] = {}
    with findings.at(file.name):
        rows = _under_header(list(text.table(file)))
        if not rows:
            raise Refusal("It has no rows, so nothing can be scored. Rows are: image, class.")
        for line, cells in rows if names else ():
            with findings.at(f"{file.name}, line {line}"):
                name = names[finder.find(cells[0])]
                earlier = found.setdefault(name, None)
                if not any(cells[1:]):
                    raise Refusal(f"{quoted(cells[0])} has no class after it.")
                label = superclasses.find(" ".join(cells[1:]))
                if earlier not in (None, label):
                    raise Refusal(f"{name!r} is {label} here and {earlier} above. An image has one class.")
                found[name] = label
    return found


def _under_header(rows: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """Return the rows. If there is a header, the image and class columns are picked by name."""
    for place, (_, cells) in enumerate(rows[:10]):
        headings = [text.heading(cell) for cell in cells]
        if "class" in headings and len(headings) > 1:
            label = headings.index("class")
            image = next((headings.index(word) for word in ("image", "name") if word in headings), int(label == 0))
            padded = [(line, [*cells, *[""] * (len(headings) - len(cells))]) for line, cells in rows[place + 1 :]]
            return [(line, [cells[image], cells[label], *cells[len(headings) :]]) for line, cells in padded]
    return rows
