"""Finds the image or the class that a file means."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from sequester.datasets import image_files, videos
from sequester.datasets.findings import quoted, some
from sequester.datasets.folders import split_suffix
from sequester.errors import Refusal


def bare(written: str) -> str:
    """Return the path with forward slashes, and without an image or video suffix."""
    path = written.strip().replace("\\", "/").strip("/")
    stem, suffix = split_suffix(path)
    return stem if suffix in image_files.SUFFIXES + videos.SUFFIXES else path


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def name_key(name: str) -> str:
    """Return a key that is the same for all ways of typing one class or collection."""
    return re.sub(r"[\s_,\0]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip().removesuffix(".")


class ImageNames:
    """Matches a relative path, or as much of its end as tells one image from the others."""

    def __init__(self, names: Sequence[str], kind: str = "image") -> None:
        self.names = names
        self.kind = kind
        self.exact = {name: place for place, name in enumerate(names)}

    @cached_property
    def endings(self) -> dict[str, list[int]]:
        endings = defaultdict(list)
        for place, name in enumerate(self.names):
            parts = _fold(name).split("/")
            for start in range(len(parts)):
                endings["/".join(parts[start:])].append(place)
        return endings

    @cached_property
    def numbers(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for place, name in enumerate(self.names):
            if (stem := name.rpartition("/")[2]).isdigit():
                numbers[stem.lstrip("0") or "0"].append(place)
        return numbers

    @cached_property
    def folders(self) -> set[str]:
        return {folder for name in self.names for folder in _fold(name).split("/")[:-1]}

    def find(self, written: str | int) -> int:
        if written in self.exact:
            return self.exact[written]
        places = self.numbers.get(str(written), []) if isinstance(written, int) else self._candidates(written)
        if len(places) == 1:
            return places[0]
        if places:
            choices = some([self.names[place] for place in places])
            raise Refusal(f"{quoted(str(written))} could be any of {choices}. Write the whole name, as text.")
        example = f" Names look like {self.names[0]!r}." if self.names else ""
        raise Refusal(f"There is no {self.kind} {quoted(str(written))}.{example}")

    def _candidates(self, written: str) -> list[int]:
        path = bare(written)
        if path in self.exact:
            return [self.exact[path]]
        parts = _fold(path).split("/")[-32:]
        for start in range(len(parts)):
            ending = "/".join(parts[start:])
            if places := self.endings.get(ending):
                return [place for place in places if _fold(self.names[place]) == ending] or places
            if parts[start] in self.folders and start == len(parts) - 2:
                return []  # a frame that one video lacks is not the frame of that number in another
        return self.numbers.get(path, [])  # a spreadsheet drops leading zeros


class ClassNames:
    """Finds a class by name, in upper or lower case, and with spaces or underscores."""

    def __init__(self, classes: Sequence[str], advice: str = "") -> None:
        self.classes = classes
        self.advice = advice
        self.exact = {name: label for label, name in enumerate(classes)}
        self.loose = {name_key(name): label for label, name in enumerate(classes)}

    def find(self, written: str) -> int:
        label = self.exact.get(written, self.loose.get(name_key(written)))
        if label is not None:
            return label
        if written.isdigit():
            hint = f"Write its name, not a number: {some(self.classes)}."
        elif close := difflib.get_close_matches(name_key(written)[:100], self.loose, n=1):
            hint = f"Did you mean {self.classes[self.loose[close[0]]]!r}?"
        else:
            hint = f"The classes are {some(self.classes, 10)}."
        raise Refusal(f"There is no class {quoted(written)}. {hint} {self.advice}".rstrip())
