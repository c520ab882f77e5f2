"""The whole of challenge.toml, and the checks that span its tables."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, Self

from sequester.errors import NotFound, Refusal
from sequester.spec import baselines
from sequester.spec.base import Slug, Spec, Text, Title, suggest
from sequester.spec.datasets import DatasetSpec
from sequester.spec.judges import JudgeSpec
from sequester.spec.metrics import BUILT_IN_JUDGES, CHARTS, Task, task_of
from sequester.spec.tracks import PhaseSpec, TrackSpec


class ChallengeSpec(Spec):
    slug: Slug
    title: Title
    description: Text = ""
    rules: Text = ""
    terms: Text = ""  # accepted before released data is downloaded
    registration: Literal["approval", "open", "closed"] = "approval"
    datasets: dict[Slug, DatasetSpec] = {}
    judges: dict[Slug, JudgeSpec] = {}
    tracks: dict[Slug, TrackSpec] = {}

    def sources(self) -> dict[str, DatasetSpec | JudgeSpec]:
        datasets = {f"datasets.{name}": dataset for name, dataset in self.datasets.items()}
        return datasets | {f"judges.{name}": judge for name, judge in self.judges.items()}

    def with_sources(self, change: Callable[[Any], Any]) -> Self:
        """The same challenge with each dataset and judge passed through `change`."""
        datasets = {name: change(dataset) for name, dataset in self.datasets.items()}
        judges = {name: change(judge) for name, judge in self.judges.items()}
        return self.model_copy(update={"datasets": datasets, "judges": judges})

    def find(self, track: str, phase: str) -> tuple[TrackSpec, PhaseSpec]:
        if track not in self.tracks:
            raise NotFound(f"{self.slug} has no track {track!r}. {suggest(track, self.tracks)}")
        phases = self.tracks[track].phases
        if phase not in phases:
            raise NotFound(f"{self.slug}/{track} has no phase {phase!r}. {suggest(phase, phases)}")
        return self.tracks[track], phases[phase]

    def is_live(self, phase: PhaseSpec) -> bool:
        return phase.results == "live" if phase.results else self.datasets[phase.dataset].release == "everything"

    def problems(self) -> list[str]:
        found = [
            f"judges.{name}: that name is taken by the built-in judge."
            for name in BUILT_IN_JUDGES
            if name in self.judges
        ]
        for name, track in self.tracks.items():
            found += [f"tracks.{name}.{problem}" for problem in _track_problems(self, track)]
        return found


def _track_problems(spec: ChallengeSpec, track: TrackSpec) -> Iterator[str]:
    tasks: dict[str, Task] = {}
    for metric in track.all_metrics:
        try:
            tasks[metric] = task_of(metric)
        except Refusal as refusal:
            yield f"metrics: {refusal}"
    yield from _judge_problems(spec, track, tasks)
    yield from baseline_problems(track)
    if "reference" in tasks.values() and track.max_scale != 1:
        yield "max_scale: outputs are compared with the reference pixel by pixel. Set max_scale = 1."
    if track.sample and track.sample not in spec.datasets:
        yield f"sample: there is no dataset {track.sample!r}. {suggest(track.sample, spec.datasets)}"
    elif track.sample and spec.datasets[track.sample].release == "nothing":
        yield f"sample: teams read the logs of sample runs, but {track.sample!r} is secret. Name a released dataset."
    if not track.phases:
        yield "phases: a track needs at least one, such as [tracks.NAME.phases.test] with a dataset."
    # Charts that are only reported may be absent, as from a dry run's data.
    needed = {metric: task for metric, task in tasks.items() if task != CHARTS or metric in track.metrics}
    for name, phase in track.phases.items():
        others = [other for other in track.phases if other != name]
        if phase.requires and phase.requires not in others:
            yield f"phases.{name}.requires: no other phase is {phase.requires!r}. {suggest(phase.requires, others)}"
        yield from (f"phases.{name}.dataset: {problem}" for problem in _dataset_problems(spec, phase.dataset, needed))
        yield from (f"phases.{name}.private_share: {problem}" for problem in _split_problems(spec, phase))


def _split_problems(spec: ChallengeSpec, phase: PhaseSpec) -> Iterator[str]:
    if phase.private_share is None or phase.dataset not in spec.datasets:
        return
    if spec.datasets[phase.dataset].release == "everything":
        yield f"teams can download the truth of {phase.dataset!r}, so no part of it is private. Release less of it."


def _judge_problems(spec: ChallengeSpec, track: TrackSpec, tasks: dict[str, Task]) -> Iterator[str]:
    used = ("judges", "analysis_judges", "secret_judges") if track.outputs == "images" else ("baseline_judges",)
    for key in ("judges", "analysis_judges", "secret_judges", "baseline_judges"):
        for name in getattr(track, key):
            if key not in used:
                yield f"{key}: containers on this track write {track.outputs}. Move {name!r} to {used[0]}."
            elif name not in spec.judges:
                yield f"{key}: there is no judge {name!r}. {suggest(name, spec.judges)}"
            elif tasks and spec.judges[name].task not in tasks.values():
                yield f"{key}: {name!r} is a {spec.judges[name].task} model, which none of the metrics can use."
    if len(set(track.model_judges)) < len(track.model_judges):
        yield f"{used[0]}: a judge is named twice."
    for metric, task in tasks.items():
        names = track.judges if metric in track.metrics else track.model_judges
        if track.outputs == "boxes" and task != "detection":
            yield f"metrics: {metric} cannot be computed from boxes."
        elif track.outputs == "images" and task not in BUILT_IN_JUDGES and _none_does(spec, names, task):
            yield f'judges: {metric} needs a {task} model. Add a [judges.NAME] table and judges = ["NAME"].'
            return


def _none_does(spec: ChallengeSpec, judges: list[str], task: Task) -> bool:
    return all(name in spec.judges and spec.judges[name].task != task for name in judges)


def baseline_problems(track: TrackSpec) -> Iterator[str]:
    if track.baselines and not track.all_baselines:
        yield "baselines: they write images, so this track needs baseline_judges to turn those into boxes."
    for name in track.baselines:
        try:
            baselines.steps(name)
        except Refusal as refusal:
            yield f"baselines: {refusal}"
            continue
        if baselines.scale_of(name) > track.max_scale:
            yield f"baselines: {name} enlarges images beyond max_scale = {track.max_scale:g}."
        if baselines.needs_sequences(name) and not track.sequences:
            yield f"baselines: {name} works on sequences. Set sequences = true, or leave it out."


def _dataset_problems(spec: ChallengeSpec, name: str, tasks: dict[str, Task]) -> Iterator[str]:
    if name not in spec.datasets:
        yield f"there is no dataset {name!r}. {suggest(name, spec.datasets)}"
        return
    dataset = spec.datasets[name]
    needs = {
        "detection": (dataset.has_boxes, "boxes (format voc, coco, yolo, boxes or darkface)"),
        "classification": (dataset.has_objects, "classified objects (format vatic or classes)"),
        "reference": (dataset.reference is not None, "clean images (the key reference)"),
        "charts": (dataset.charts is not None, "calibration charts (the key charts)"),
    }
    for task, metric in {task: metric for metric, task in tasks.items()}.items():
        present, what = needs.get(task, (True, ""))
        if not present:
            yield f"{metric} needs {what}, which {name!r} does not have."
