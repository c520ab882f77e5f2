"""One entry through the pipeline, in a temporary folder."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sequester.cli.host import chosen_device
from sequester.cli.local import model_cache
from sequester.cli.output import say
from sequester.cli.progress import step
from sequester.cli.submit import is_predictions, split_command
from sequester.client.applying import LocalSource
from sequester.containers.local import stored
from sequester.errors import Problems, Refusal
from sequester.formats.datasets import import_dataset
from sequester.formats.predictions import read_predictions
from sequester.spec.challenge import ChallengeSpec, baseline_problems
from sequester.spec.load import load_challenge
from sequester.spec.tracks import TrackSpec
from sequester.store import Store
from sequester.values import Dataset, Detections, Evidence, Outputs
from sequester_worker import pipeline
from sequester_worker.judges.examine import MemoryCache
from sequester_worker.sandbox.engine import find_engine
from sequester_worker.sandbox.run import Container, Host


def try_phase(file: Path, phase: str, what: str, command: str | None, device: str) -> list[dict[str, Any]]:
    spec = load_challenge(file)
    track_name, _, phase_name = phase.removeprefix(f"{spec.slug}/" * (phase.count("/") == 2)).partition("/")
    track, settings = spec.find(track_name, phase_name)
    with tempfile.TemporaryDirectory() as folder:
        bench = pipeline.Bench(Store(Path(folder, "blobs")), MemoryCache(), model_cache(), chosen_device(device))
        with step(f"Reading datasets.{settings.dataset}") as progress:
            dataset = import_dataset(spec.datasets[settings.dataset], bench.store, progress)
        run = _Trial(spec, track, dataset, bench, Path(folder))
        cells = pipeline.score(run.evidence(run.outputs(what, command)), dataset.truth, track, spec.judges)
    return [cell.shown(track.decimals) for cell in cells]


@dataclass(frozen=True)
class _Trial:
    spec: ChallengeSpec
    track: TrackSpec
    dataset: Dataset
    bench: pipeline.Bench
    folder: Path

    def outputs(self, what: str, command: str | None) -> Outputs:
        track, truth, bench = self.track, self.dataset.truth, self.bench
        if is_predictions(what):
            if track.outputs != "boxes":
                raise Refusal(f"This track takes a container image that enhances images, and {what} is not one.")
            names = [item.name for item in truth.items]
            return read_predictions(Path(what), names, truth.classes, max_detections=track.max_detections)
        with ExitStack() as stack, step(f"Running {what}"):
            entrant: Container | str = what.removeprefix("baseline:")
            if entrant == what:
                image = stored(what, bench.store)
                engine = stack.enter_context(find_engine(self.folder / "engine"))
                entrant = Container(image, split_command(command))
                bench = replace(bench, host=Host(engine, self.folder / "work", bench.device))
            elif problems := list(baseline_problems(track.model_copy(update={"baselines": [entrant]}))):
                raise Problems(problems)
            result = pipeline.run(entrant, self.dataset, truth.classes, track, bench)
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
