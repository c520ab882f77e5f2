"""One entry through the pipeline, in a temporary folder."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sequester.cli.host import chosen_device
from sequester.cli.local import model_cache
from sequester.cli.login import connect
from sequester.cli.output import say
from sequester.cli.progress import step
from sequester.cli.submit import is_predictions, split_command
from sequester.client import Place
from sequester.client.applying import LocalSource
from sequester.containers.local import stored
from sequester.errors import Problems, Refusal
from sequester.formats.datasets import import_dataset, survey
from sequester.formats.predictions import read_predictions
from sequester.scoring.split import Part, split
from sequester.spec.challenge import ChallengeSpec, baseline_problems
from sequester.spec.classes import track_classes
from sequester.spec.load import load_challenge
from sequester.spec.tracks import TrackSpec
from sequester.store import Store
from sequester.values import Dataset, Detections, Evidence, Outputs, Truth
from sequester_worker import pipeline
from sequester_worker.judges.examine import MemoryCache
from sequester_worker.sandbox.engine import find_engine
from sequester_worker.sandbox.run import Container, Host


def try_phase(
    file: Path, phase: str, what: str, command: str | None, device: str, *, server_split: bool
) -> list[dict[str, Any]]:
    spec = load_challenge(file)
    track_name, _, phase_name = phase.removeprefix(f"{spec.slug}/" * (phase.count("/") == 2)).partition("/")
    track, settings = spec.find(track_name, phase_name)
    seed = connect().get(f"{Place(spec.slug, track_name, phase_name).path}/split")["seed"] if server_split else None
    with tempfile.TemporaryDirectory() as folder:
        bench = pipeline.Bench(Store(Path(folder, "blobs")), MemoryCache(), model_cache(), chosen_device(device))
        with step(f"Reading datasets.{settings.dataset}") as progress:
            dataset = import_dataset(spec.datasets[settings.dataset], bench.store, progress)
        parts = _parts(dataset.truth, settings.private_share, seed)
        run = _Trial(spec, track, dataset, _classes(spec, track, settings.dataset, dataset), bench, Path(folder))
        evidence = run.evidence(run.outputs(what, command))
    return [
        cell.shown(track.decimals) | ({"part": part} if part else {})
        for part, items in parts
        for cell in pipeline.score(evidence, dataset.truth, track, spec.judges, items)
    ]


def _parts(truth: Truth, private_share: float | None, seed: str | None) -> list[tuple[Part | None, set[int] | None]]:
    if private_share is None:
        return [(None, None)]
    if seed is None:
        say("The parts are drawn here, so they are not the server's. Pass --server-split to get those.")
    try:
        return list(split(truth, private_share, seed or "").items())
    except Refusal as refusal:
        raise Refusal(f"private_share: {refusal}") from refusal


def _classes(spec: ChallengeSpec, track: TrackSpec, name: str, dataset: Dataset) -> list[str]:
    """Return the classes that boxes may name. The labels of the track's other phases add theirs."""
    if track.outputs != "boxes":
        return dataset.truth.classes
    others = {phase.dataset for phase in track.phases.values()} - {name}
    classes = {other: survey(spec.datasets[other]).truth.classes for other in others}
    return track_classes(spec, track, classes | {name: dataset.truth.classes})


@dataclass(frozen=True)
class _Trial:
    spec: ChallengeSpec
    track: TrackSpec
    dataset: Dataset
    classes: list[str]
    bench: pipeline.Bench
    folder: Path

    def outputs(self, what: str, command: str | None) -> Outputs:
        track, truth, bench = self.track, self.dataset.truth, self.bench
        if is_predictions(what):
            if track.outputs != "boxes":
                raise Refusal(f"This track takes a container image that enhances images, and {what} is not one.")
            names = [item.name for item in truth.items]
            return read_predictions(Path(what), names, self.classes, max_detections=track.max_detections)
        with ExitStack() as stack, step(f"Running {what}"):
            entrant: Container | str = what.removeprefix("baseline:")
            if entrant == what:
                image = stored(what, bench.store)
                engine = stack.enter_context(find_engine(self.folder / "engine"))
                entrant = Container(image, split_command(command))
                bench = replace(bench, host=Host(engine, self.folder / "work", bench.device))
            elif problems := list(baseline_problems(track.model_copy(update={"baselines": [entrant]}))):
                raise Problems(problems)
            result = pipeline.run(entrant, self.dataset, self.classes, track, bench)
        if result.log:
            say(result.log.rstrip())
        if result.outputs is None:
            raise Refusal(f"The run failed ({result.failure}). {result.detail}")
        return result.outputs

    def evidence(self, outputs: Outputs) -> dict[str | None, Evidence]:
        if isinstance(outputs, Detections):
            return {None: outputs}
        found: dict[str | None, Evidence] = {}
        for name in self.track.all_judges:
            with step(f"Judging with {name}"):
                source = LocalSource.of(self.spec.judges[name]) if name in self.spec.judges else None
                model = self.bench.load(source.spec, source.key) if source else name
                found[name] = pipeline.judge(model, outputs, self.dataset, self.track, self.bench)
        return found
