"""The one list of classes of a track whose entries name classes. A class's number is its place there."""

from collections.abc import Mapping, Sequence
from itertools import chain

from sequester.spec.challenge import ChallengeSpec
from sequester.spec.tracks import TrackSpec


def track_classes(
    spec: ChallengeSpec, track: TrackSpec, classes: Mapping[str, Sequence[str]], in_use: Sequence[str] = ()
) -> list[str]:
    """Join the classes of the track's datasets, which `classes` holds by dataset.

    The order is that of `class_names`, then of the list that teams already use, then of label files that number their
    classes, released ones first. The rest goes by name.
    """
    datasets = {phase.dataset: spec.datasets[phase.dataset] for phase in track.phases.values()}
    stated = [classes[name] for name, table in datasets.items() if table.class_names]
    released_first = sorted(datasets, key=lambda name: datasets[name].release != "everything")
    numbered = [classes[name] for name in released_first if datasets[name].reader.numbers_its_classes]
    spellings: dict[str, str] = {}
    for name in chain(*stated, in_use, *numbered, sorted(chain.from_iterable(classes[name] for name in datasets))):
        spellings.setdefault(name.casefold(), name)
    return list(spellings.values())


def renumbered(before: Sequence[str], after: Sequence[str], track: TrackSpec) -> str | None:
    """Describe the first number that stands for another class in `after`, if there is one."""
    for number, (old, new) in enumerate(zip(before, after, strict=False), track.output_kind().first_class or 0):
        if old.casefold() != new.casefold():
            return f"class {number} is {new!r}, not {old!r}"
    return None
