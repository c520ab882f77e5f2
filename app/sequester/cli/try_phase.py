"""Runs one entry through the pipeline, in a temporary folder."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from sequester.cli.local import model_cache
from sequester.cli.login import connect
from sequester.cli.output import say
from sequester.cli.progress import step
from sequester.cli.submit import is_predictions, split_command
from sequester.client import Place
from sequester.client.applying import LocalSource
from sequester.containers.local import stored
from sequester.datasets.reading import import_dataset, survey
from sequester.errors import Problems, Refusal
from sequester.plugins.outputs import Expected
from sequester.spec.challenge import ChallengeSpec, baseline_problems
from sequester.spec.classes import track_classes
from sequester.spec.load import load_challenge
from sequester.spec.tracks import TrackSpec
from sequester.stats.split import Part, split
from sequester.storage.store import Store
from sequester.values import Dataset, Truth
from sequester_worker.gpus import chosen_device
from sequester_worker.judges.examine import MemoryCache
from sequester_worker.judges.load import load
from sequester_worker.judges.model import Judge
from sequester_worker.pipeline import Pipeline, WorkerContext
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
        context = WorkerContext(Store(Path(folder, "blobs")), MemoryCache(), model_cache(), chosen_device(device))
        with step(f"Reading datasets.{settings.dataset}") as progress:
            dataset = import_dataset(spec.datasets[settings.dataset], context.store, progress)
        parts = _parts(dataset.truth, settings.private_share, seed)

        def load_model(name: str) -> Judge:
            source = LocalSource.of(spec.judges[name])
            return load(source.spec, source.key, context.device, context.models)

        classes = _classes(spec, track, settings.dataset, dataset)
        pipeline, evidence = Pipeline(track, dataset, classes, spec.judges, load_model, context), {}
        outputs = (
            _uploaded(pipeline, Path(what)) if is_predictions(what) else _run(pipeline, what, command, Path(folder))
        )
        for name in track.judges_of(built_in=what.startswith("baseline:")):
            with step(f"Judging with {name}" if name else "Comparing with the truth"):
                evidence[name] = pipeline.judge(name, outputs)
    return [
        cell.shown(track.decimals) | ({"part": part} if part else {})
        for part, items in parts
        for cell in pipeline.score(evidence, items)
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
    """Return the classes that an entry may name. The labels of the track's other phases add theirs."""
    if not track.names_classes:
        return dataset.truth.classes
    others = {phase.dataset for phase in track.phases.values()} - {name}
    classes = {other: survey(spec.datasets[other]).truth.classes for other in others}
    return track_classes(spec, track, classes | {name: dataset.truth.classes})


def _uploaded(pipeline: Pipeline, path: Path) -> Any:
    track, dataset = pipeline.track, pipeline.dataset
    if not track.output_kind().upload_hint:
        raise Refusal(f"This track takes a container image that writes {track.outputs}, and {path} is not one.")
    expected = Expected([item.name for item in dataset.truth.items], dataset.pictures, pipeline.classes, track)
    return track.output_kind().read(path, expected, pipeline.context.store)


def _run(pipeline: Pipeline, what: str, command: str | None, folder: Path) -> Any:
    context, name = pipeline.context, what.removeprefix("baseline:")
    with ExitStack() as stack, step(f"Running {what}"):
        if name == what:
            container = Container(stored(what, context.store), split_command(command))
            # A folder of its own: a private engine is stopped by whoever started it, whoever else uses it.
            host = Host(stack.enter_context(find_engine(folder / "engine")), folder / "work", context.device)
            result = replace(pipeline, context=replace(context, host=host)).run(container)
        elif problems := list(baseline_problems(pipeline.track.model_copy(update={"baselines": [name]}))):
            raise Problems(problems)
        else:
            result = pipeline.run(name)
    if result.log:
        say(result.log.rstrip())
    if result.failure:
        raise Refusal(f"The run failed ({result.failure}). {result.detail}")
    return result.outputs
