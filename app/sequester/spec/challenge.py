"""The whole of challenge.toml, and the checks that span its tables."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, Self

from sequester.errors import NotFound, Refusal
from sequester.plugins.metrics import metric_named
from sequester.plugins.outputs import JUDGED
from sequester.plugins.tasks import Task, built_in_judges, task_of_outputs, tasks
from sequester.spec import baselines
from sequester.spec.base import Slug, Spec, Text, Title, suggest
from sequester.spec.datasets import AnyDataset, DatasetSpec
from sequester.spec.judges import AnyJudge, JudgeSpec
from sequester.spec.tracks import PhaseSpec, TrackSpec


class ChallengeSpec(Spec):
    slug: Slug
    title: Title
    description: Text = ""
    rules: Text = ""
    terms: Text = ""  # accepted before released data is downloaded
    registration: Literal["approval", "open", "closed"] = "approval"
    datasets: dict[Slug, AnyDataset] = {}
    judges: dict[Slug, AnyJudge] = {}
    tracks: dict[Slug, TrackSpec] = {}

    def sources(self) -> dict[str, DatasetSpec | JudgeSpec]:
        datasets = {f"datasets.{name}": dataset for name, dataset in self.datasets.items()}
        return datasets | {f"judges.{name}": judge for name, judge in self.judges.items()}

    def with_sources(self, change: Callable[[Any], Any]) -> Self:
        """Return the same challenge with each dataset and judge passed through `change`."""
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
            for name in built_in_judges()
            if name in self.judges
        ]
        for name, track in self.tracks.items():
            found += [f"tracks.{name}.{problem}" for problem in _track_problems(self, track)]
        return found


def _track_problems(spec: ChallengeSpec, track: TrackSpec) -> Iterator[str]:
    used: dict[str, Task] = {}  # by metric
    for metric in track.all_metrics:
        try:
            used[metric] = tasks()[metric_named(metric).task]
        except Refusal as refusal:
            yield f"metrics: {refusal}"
    yield from _judge_problems(spec, track, used)
    yield from baseline_problems(track)
    if any(task.full_reference for task in used.values()) and track.max_scale != 1:
        yield "max_scale: outputs are compared with the reference pixel by pixel. Set max_scale = 1."
    if track.sample and track.sample not in spec.datasets:
        yield f"sample: there is no dataset {track.sample!r}. {suggest(track.sample, spec.datasets)}"
    elif track.sample and spec.datasets[track.sample].release == "nothing":
        yield f"sample: teams read the logs of sample runs, but {track.sample!r} is secret. Name a released dataset."
    if not track.phases:
        yield "phases: a track needs at least one, such as [tracks.NAME.phases.test] with a dataset."
    needed = {metric: task for metric, task in used.items() if metric in track.metrics or not task.truth_may_lack}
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


def _judge_problems(spec: ChallengeSpec, track: TrackSpec, used: dict[str, Task]) -> Iterator[str]:
    keys = ("judges", "analysis_judges", "secret_judges") if track.judged else ("baseline_judges",)
    for key in ("judges", "analysis_judges", "secret_judges", "baseline_judges"):
        for name in getattr(track, key):
            if key not in keys:
                other = "" if track.judged else f', or set outputs = "{JUDGED}" to have it judge enhanced images'
                yield f"{key}: containers on this track write {track.outputs}. Move {name!r} to {keys[0]}{other}."
            elif name not in spec.judges:
                yield f"{key}: there is no judge {name!r}. {suggest(name, spec.judges)}"
            elif used and spec.judges[name].task not in [task.name for task in used.values()]:
                yield f"{key}: {name!r} is a {spec.judges[name].task} model, which none of the metrics can use."
    if len(set(track.model_judges)) < len(track.model_judges):
        yield f"{keys[0]}: a judge is named twice."
    for metric, task in used.items():
        names = track.judges if metric in track.metrics else track.model_judges
        if task is not task_of_outputs(track.outputs) and not (track.judged and task.examine):
            yield f"metrics: {metric} cannot be computed from {track.outputs}."
        elif track.judged and not task.judge and _none_does(spec, names, task):
            yield f'judges: {metric} needs a {task.name} model. Add a [judges.NAME] table and judges = ["NAME"].'
            return


def _none_does(spec: ChallengeSpec, judges: list[str], task: Task) -> bool:
    return all(name in spec.judges and spec.judges[name].task != task.name for name in judges)


def baseline_problems(track: TrackSpec) -> Iterator[str]:
    if track.baselines and not track.all_baselines:
        yield f"baselines: they write images, so this track needs baseline_judges to turn those into {track.outputs}."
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


def _dataset_problems(spec: ChallengeSpec, name: str, needed: dict[str, Task]) -> Iterator[str]:
    if name not in spec.datasets:
        yield f"there is no dataset {name!r}. {suggest(name, spec.datasets)}"
        return
    for metric, task in {task.name: (metric, task) for metric, task in needed.items()}.values():
        if not task.has_truth_in(spec.datasets[name]):
            yield f"{metric} needs {task.needs}, which {name!r} does not have."
