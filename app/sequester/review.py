"""What an organizer should know of a challenge that is valid, found by looking at its data and judges together."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple, Self

from sequester.scoring.classes import unreachable
from sequester.spec.challenge import ChallengeSpec
from sequester.values import Dataset


class Summary(NamedTuple):
    """As much of a dataset as a review needs."""

    warnings: list[str]
    classes: list[str]
    pixels: set[str]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(dataset.warnings, dataset.truth.classes, {picture.pixels for picture in dataset.pictures})


def warnings(spec: ChallengeSpec, datasets: Mapping[str, Summary], classes: Mapping[str, Sequence[str]]) -> list[str]:
    """`classes` holds what each detecting judge can output."""
    own = [f"datasets.{name}: {warning}" for name, dataset in datasets.items() for warning in dataset.warnings]
    return list(dict.fromkeys([*own, *_blind_spots(spec, datasets, classes), *_overlaps(spec, datasets)]))


def _blind_spots(
    spec: ChallengeSpec, datasets: Mapping[str, Summary], classes: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    for track in spec.tracks.values():
        for judge in filter(classes.get, track.model_judges):
            for name in (phase.dataset for phase in track.phases.values()):
                if never := unreachable(classes[judge], spec.judges[judge].aliases, datasets[name].classes):
                    yield (
                        f"judges.{judge} can never output these classes of {name!r}, so they score 0: "
                        f'{", ".join(never)}. If it has other names for them, add aliases = {{ "its name" = "yours" }}.'
                    )


def _overlaps(spec: ChallengeSpec, datasets: Mapping[str, Summary]) -> Iterator[str]:
    pixels = {name: dataset.pixels for name, dataset in datasets.items()}
    for released, secret in permutations(datasets, 2):
        exposes = spec.datasets[released].release != "nothing" and spec.datasets[secret].release == "nothing"
        if exposes and (shared := len(pixels[released] & pixels[secret])):
            yield f"{shared} secret images of {secret!r} are also in {released!r}, which teams can download."
    phases = {f"{track}/{name}": phase for track in spec.tracks for name, phase in spec.tracks[track].phases.items()}
    for (live, one), (sealed, other) in permutations(phases.items(), 2):
        exposes = spec.is_live(one) and not spec.is_live(other)
        if exposes and (shared := len(pixels[one.dataset] & pixels[other.dataset])):
            yield f"{live} is live and shares {shared} images with {sealed}, so it hints at those sealed scores."
