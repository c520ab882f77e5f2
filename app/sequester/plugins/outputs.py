"""A kind of output is what a container or an upload holds."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sequester.errors import Refusal
from sequester.plugins.loading import find_all
from sequester.values import Drawing, StoredImage

if TYPE_CHECKING:
    from sequester.spec.tracks import TrackSpec
    from sequester.storage.store import Store

JUDGED = "images"  # the kind that baselines write and that judges look at. Its value is a list of `StoredImage`


class MissingOutput(Refusal):
    """An output was not written at all. This has another failure class than an output that is wrong."""


@dataclass(frozen=True)
class Expected:
    """What the outputs are checked against."""

    names: Sequence[str]  # each item's name, as the container or the team saw it
    images: Sequence[StoredImage]
    classes: Sequence[str]
    track: "TrackSpec"


@dataclass(frozen=True)
class OutputFacts:
    """What is recorded of a run, since its outputs may later be removed."""

    hash: str | None = None  # the same for the same content in any encoding. By default, that of the stored value
    unchanged: float | None = None  # the share of inputs that came back as they were
    counts: dict[str, int] = field(default_factory=dict)  # shown to the team after a sample run
    extremes: dict[str, float] = field(default_factory=dict)  # what `broken_limit` is given


@dataclass(frozen=True, kw_only=True)
class OutputKind:
    """How one kind of output is read, limited and exported. docs/plugins.md describes each field."""

    name: str
    type: Any
    read: Callable[[Path, Expected, "Store"], Any]
    room: Callable[["TrackSpec", Sequence[StoredImage]], float]
    export: Callable[[Any, int, "Store"], tuple[str, bytes]]
    describe: Callable[["TrackSpec"], str]
    advice: str
    by_item: Callable[[Any, int], Sequence[object]]
    upload_hint: str | None = None
    first_class: int | None = None
    blobs: Callable[[Any], Iterable[str]] = lambda outputs: ()
    facts: Callable[[Any, Sequence[StoredImage]], OutputFacts] = lambda outputs, inputs: OutputFacts()
    broken_limit: Callable[[Mapping[str, float], "TrackSpec"], str | None] = lambda extremes, track: None
    draw: Callable[[str, int, "Store"], Drawing | None] = lambda blob, item, store: None

    def files(self, outputs: Any, items: int, store: "Store") -> Iterator[tuple[str, bytes]]:
        """Yield a file name, numbered from 0, and content for each item. They hold none of a container's bytes."""
        for item in range(items):
            suffix, content = self.export(outputs, item, store)
            yield f"{item}{suffix}", content


@cache
def output_kinds() -> dict[str, OutputKind]:
    return find_all("sequester.outputs", "KIND", OutputKind)
