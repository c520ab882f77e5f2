"""The map from a dataset's classes to ImageNet's: rows of `synset class [description]`, as UG² published it."""

import re
from functools import cache
from importlib import resources
from pathlib import Path

import numpy as np

from sequester.datasets import text
from sequester.datasets.findings import Findings, quoted
from sequester.datasets.names import ClassNames, name_key
from sequester.errors import Refusal
from sequester.values import Bools

SYNSET = re.compile(r"n\d+", re.IGNORECASE)


@cache
def imagenet() -> dict[str, int]:
    """Return the place of each ImageNet-1k synset among a classifier's outputs."""
    synsets = (
        resources.files("sequester.tasks.classification").joinpath("imagenet_synsets.txt").read_text("ascii").split()
    )
    return {synset: output for output, synset in enumerate(synsets)}


class Superclasses:
    """With no file, each synset is a class."""

    def __init__(self, file: Path | None, findings: Findings) -> None:
        self.outputs = _read(file, findings) if file else {synset: [output] for synset, output in imagenet().items()}
        advice = f"Add it to {file.name}." if file else "Give `superclasses`, which maps your classes to these."
        self.names = ClassNames(list(self.outputs), advice)

    def find(self, written: str) -> str:
        return self.names.classes[self.names.find(written)] if self.outputs else written

    def synsets(self, classes: list[str]) -> Bools:
        mask = np.zeros((len(classes), len(imagenet())), bool)
        for label, name in enumerate(classes):
            mask[label, self.outputs.get(name, [])] = True
        return mask


def _read(file: Path, findings: Findings) -> dict[str, list[int]]:
    outputs: dict[str, list[int]] = {}
    spellings: dict[str, str] = {}
    with findings.at(file.name):
        rows = list(text.table(file))
        start = next((place for place, (_, cells) in enumerate(rows) if SYNSET.match(cells[0])), None)
        if start is None:
            raise Refusal("No row starts with a synset. Rows are: synset, class, as in n02690373<tab>Aircraft.")
        for line, (synset, *rest) in rows[start:]:
            with findings.at(f"{file.name}, line {line}"):
                if synset.lower() not in imagenet():
                    raise Refusal(f"{quoted(synset)} is not one of ImageNet-1k's synsets, such as n02690373.")
                if not rest or not rest[0]:
                    raise Refusal(f"{synset} has no class after it.")
                name = spellings.setdefault(name_key(rest[0]), rest[0])
                outputs.setdefault(name, []).append(imagenet()[synset.lower()])
    return outputs
