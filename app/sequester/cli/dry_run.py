"""`sequester apply --dry-run`: every check that the server would make, and what the challenge will need."""

import tempfile
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from pydantic import ByteSize

from sequester.cli.local import model_cache
from sequester.cli.output import print_json, print_table, say
from sequester.cli.progress import step
from sequester.client.applying import LocalSource, each_source
from sequester.datasets.needs import ASSUMPTIONS, Needs, estimate
from sequester.datasets.reading import import_dataset
from sequester.datasets.statistics import Bin, Statistics, describe
from sequester.datasets.warnings import Summary, review
from sequester.spec.datasets import DatasetSpec
from sequester.spec.judges import JudgeSpec
from sequester.spec.load import load_challenge
from sequester.storage.store import Store
from sequester.values import Dataset


def check(file: Path, teams: int, as_json: bool) -> None:
    spec = load_challenge(file)
    datasets: dict[str, Dataset] = {}
    classes: dict[str, list[str]] = {}
    unchecked: list[str] = []

    def read(name: str, source: DatasetSpec | JudgeSpec) -> None:
        with step(f"Checking {name}") as progress:
            if isinstance(source, DatasetSpec):
                datasets[name.partition(".")[2]] = import_dataset(source, store, progress)
                return
            judge = LocalSource.of(source)
            if find_spec("torch") is None:
                unchecked.append(f"{name} was not loaded, as that needs sequester[worker]. The server will try it.")
                return
            from sequester_worker.judges.load import load

            classes[name.partition(".")[2]] = load(judge.spec, judge.key, "cpu", model_cache()).classes

    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        each_source(spec, read)
        needs = {
            f"{track_name}/{name}": estimate(track, datasets[phase.dataset], store, teams)
            for track_name, track in spec.tracks.items()
            for name, phase in track.phases.items()
        }
    statistics = {name: describe(dataset.truth) for name, dataset in datasets.items()}
    summaries = {name: Summary.of(dataset) for name, dataset in datasets.items()}
    findings = review(spec, summaries, classes)
    findings.stop_at_problems()
    warnings = findings.warnings + unchecked
    if as_json:
        described = {name: asdict(each) for name, each in statistics.items()}
        print_json({"datasets": described, "estimates": {k: asdict(v) for k, v in needs.items()}, "warnings": warnings})
    else:
        for name, each in statistics.items():
            _print_statistics(name, each)
        _print_estimates(needs, teams)
    for warning in warnings:
        say(f"Warning: {warning}")
    say("No problems found. Nothing was uploaded.")


def _print_statistics(name: str, whole: Statistics) -> None:
    parts = {"all": whole} | (whole.collections if len(whole.collections) > 1 else {})
    columns = [_counts(part) for part in parts.values()]
    print()
    print_table([f"datasets.{name}", *parts], ([row, *(column.get(row) for column in columns)] for row in columns[0]))


def _counts(part: Statistics) -> dict[str, int]:
    def span(each: Bin) -> str:
        return f"{each.low}+" if each.high is None else "-".join(map(str, sorted({each.low, each.high - 1})))

    return (
        {"items": part.items, "groups": part.groups, "sequences": part.sequences}
        | {f"class {name}": count for name, count in part.classes.items() if count}
        | {f"boxes of {span(each)} px": each.count for each in part.box_sizes if each.count}
        | {f"images with a box count of {span(each)}": each.count for each in part.boxes_per_image if each.count}
    )


def _print_estimates(needs: dict[str, Needs], teams: int) -> None:
    rows = [
        [phase]
        + [ByteSize(size).human_readable(decimal=True) for size in (e.data_bytes, e.output_bytes, e.image_bytes)]
        + [f"{e.gpu_hours:.1f}", f"{e.gpu_hours_at_limit:.1f}"]
        for phase, e in needs.items()
    ]
    print(f"\nEstimates for {teams} teams, assuming {ASSUMPTIONS}:")
    print_table(["phase", "data", "outputs", "images", "GPU hours", "at the time limit"], rows)
