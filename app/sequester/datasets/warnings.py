"""Checks a challenge's data and judges together. Leaks are refused, and smaller risks get a warning."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple, Self

from sequester.datasets.aliases import unreachable
from sequester.datasets.findings import Findings, some
from sequester.datasets.names import name_key
from sequester.datasets.overlaps import Contents, shared_images
from sequester.datasets.statistics import describe
from sequester.spec.challenge import ChallengeSpec
from sequester.spec.classes import renumbered, track_classes
from sequester.values import Dataset


class Summary(NamedTuple):
    """The parts of a dataset that these checks need."""

    warnings: list[str]
    classes: list[str]
    scored_classes: list[str]  # those that have labels
    contents: Contents

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        scored = [name for name, count in describe(dataset.truth).classes.items() if count]
        return cls(dataset.warnings, dataset.truth.classes, scored, Contents.of(dataset))


def review(spec: ChallengeSpec, datasets: Mapping[str, Summary], classes: Mapping[str, Sequence[str]]) -> Findings:
    """Find the challenge's problems and warnings. `classes` holds what each judge can output."""
    own = [f"datasets.{name}: {warning}" for name, dataset in datasets.items() for warning in dataset.warnings]
    findings = Findings(warnings=[*own, *_unreachable_classes(spec, datasets, classes)])
    contents = {name: dataset.contents for name, dataset in datasets.items()}
    _check_downloads(spec, contents, findings)
    _check_live_phases(spec, contents, findings)
    _check_class_lists(spec, {name: dataset.classes for name, dataset in datasets.items()}, findings)
    return Findings(list(dict.fromkeys(findings.problems)), list(dict.fromkeys(findings.warnings)))


def _unreachable_classes(
    spec: ChallengeSpec, datasets: Mapping[str, Summary], classes: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    for track in spec.tracks.values():
        for judge in filter(classes.get, track.model_judges):
            for name in (phase.dataset for phase in track.phases.values()):
                if never := unreachable(classes[judge], spec.judges[judge].aliases, datasets[name].scored_classes):
                    yield (
                        f"judges.{judge} can never output these classes of {name!r}, so they score 0: "
                        f'{", ".join(never)}. If it has other names for them, add aliases = {{ "its name" = "yours" }}.'
                    )


def _leak(spec: ChallengeSpec, secret: str, what: str, advice: str, findings: Findings) -> None:
    if spec.datasets[secret].allow_overlap:
        findings.warnings.append(what)
    else:
        findings.problems.append(
            f"{what} {advice} If {secret!r} is a public test set, set allow_overlap = true in [datasets.{secret}]."
        )


def _check_downloads(spec: ChallengeSpec, datasets: Mapping[str, Contents], findings: Findings) -> None:
    for (released, given), (secret, kept) in permutations(datasets.items(), 2):
        release, own_release = spec.datasets[released].release, spec.datasets[secret].release
        if release == "nothing" or own_release == "everything":
            continue
        images = given.images + (given.references if release == "everything" else [])
        shared = {
            "images": shared_images(kept.images, images) if own_release == "nothing" else [],
            "references": shared_images(kept.references, images),
            "labels": kept.labels_in(given) if release == "everything" else [],
        }
        for what, items in shared.items():
            if items:
                leak = (
                    f"Teams can download {released!r}, which holds the secret {what} of {len(items):,} of the "
                    f"{len(kept.names):,} items of {secret!r}: {some([kept.names[item] for item in items])}."
                )
                _leak(spec, secret, leak, "Take those out of one of the two.", findings)


def _check_live_phases(spec: ChallengeSpec, datasets: Mapping[str, Contents], findings: Findings) -> None:
    phases = [(track, name, phase) for track in spec.tracks for name, phase in spec.tracks[track].phases.items()]
    for (track, name, live), (other_track, other_name, other) in permutations(phases, 2):
        shown, kept = datasets[live.dataset], datasets[other.dataset]
        same_parts = (shown.groups, live.private_share) == (kept.groups, other.private_share)
        private = other.private_share and not same_parts
        if not spec.is_live(live) or (spec.is_live(other) and not private):
            continue
        if count := len(shared_images(kept.images, shown.images)):
            shares = (
                f"{track}/{name} is live and shares {count} image{'s' * (count > 1)} with {other_track}/{other_name}"
            )
            if private and track == other_track:
                advice = "Give both one dataset and one private_share, or give them other images."
                _leak(spec, other.dataset, f"{shares}, so it gives that private part away.", advice, findings)
            else:
                hidden = "that private part" if private else "those sealed scores"
                findings.warnings.append(f"{shares}, so it hints at {hidden}.")


def _check_class_lists(spec: ChallengeSpec, classes: Mapping[str, Sequence[str]], findings: Findings) -> None:
    for name, track in spec.tracks.items():
        if not track.names_classes:
            continue
        joined, spellings = track_classes(spec, track, classes), dict[str, str]()
        for each in joined:
            if (first := spellings.setdefault(name_key(each), each)) != each:
                findings.problems.append(
                    f"tracks.{name}: its datasets write one class as {first!r} and as {each!r}. "
                    "Give them the same class_names."
                )
        for dataset in (phase.dataset for phase in track.phases.values()):
            table, moved = spec.datasets[dataset], renumbered(classes[dataset], joined, track)
            differs = f"tracks.{name} has one list of classes for all its phases, in which {moved} as in {dataset!r}."
            if moved and table.class_names:
                findings.problems.append(f"{differs} Give its datasets the same class_names.")
            elif moved and table.reader.numbers_its_classes and table.release == "everything":
                findings.warnings.append(f"{differs} Teams must number their results as the track does.")
