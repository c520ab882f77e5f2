"""Judging new images, from files to cells, against a good plain PyTorch script."""

import io
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import torch
from PIL import Image
from pydantic import TypeAdapter

from benchmarks import plain_torch
from benchmarks.harness import SHARED, Row, best_of
from sequester.datasets.hub import pinned
from sequester.datasets.image_files import decode, pixels_hash, resized
from sequester.datasets.reading import import_dataset
from sequester.plugins.tasks import Examination
from sequester.spec.datasets import DatasetSpec
from sequester.spec.judges import AnyJudge
from sequester.spec.tracks import TrackSpec
from sequester.stats.cells import measure
from sequester.storage.store import Store
from sequester.values import Dataset, Pixels, StoredImage, Truth
from sequester_worker.judges.examine import MemoryCache, examine
from sequester_worker.judges.load import load, release_gpu

BASELINE = "plain PyTorch: DataLoader, batches, channels-last"
GPU_SIZES = ((1080, 720), (1920, 990))
REPEATS = 3


@dataclass(frozen=True)
class Case:
    name: str
    challenge: str
    judge: str
    dataset: str
    metric: str
    images_on_cpu: int


VGG16 = Case("VGG16", "recognition", "vgg16", "photos", "lrap", 48)
CASES = (
    VGG16,
    Case("ResNet50", "recognition", "resnet50", "photos", "lrap", 96),
    Case("Yolo-Fastest", "haze", "yolo", "clear", "map@0.5", 128),
)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        new_images = []
        for case in CASES:
            race = Race(case, _first(_dataset(case, store), case.images_on_cpu), store, "cpu")
            new_images.append(race.row(f"{case.name} on CPU", 1.3))
            yield new_images[-1]
            if case is VGG16:
                yield race.mostly_unchanged(new_images[-1].theirs)
        ours, theirs = (geometric_mean(getattr(row, side) for row in new_images) for side in ("ours", "theirs"))
        yield Row("Judging on CPU, geometric mean of the three", BASELINE, ours, theirs, 2)
        for case in CASES if torch.cuda.is_available() else ():
            for width, height in GPU_SIZES:
                dataset = _stretched(_dataset(case, store), width, height, store)
                yield Race(case, dataset, store, "cuda:0").row(f"{case.name} on GPU at {width}x{height}", 2)
            release_gpu()


class Race:
    """Both sides with their model loaded, on the same files."""

    def __init__(self, case: Case, dataset: Dataset, store: Store, device: str) -> None:
        spec: Any = pinned(_table(case, "judges", case.judge, AnyJudge))
        self.case, self.dataset, self.store = case, dataset, store
        self.judge = load(spec, repr(spec), device, store.folder / "exports")
        self.script = plain_torch.script(spec, device)

    def row(self, work: str, target: float) -> Row:
        images, truth = self.dataset.pictures, self.dataset.truth
        files = [self.store.path(image.blob) for image in images]
        ours, our_value = self._timed(lambda: self._examine(images, MemoryCache()))
        theirs, their_value = self._timed(lambda: self.script(files, truth))
        if abs(our_value - their_value) > 1 / len(files):
            raise AssertionError(f"{work}: our {self.case.metric} is {our_value}, the script's {their_value}")
        return Row(f"Judging {len(files)} new images, {work}", BASELINE, ours, theirs, target)

    def mostly_unchanged(self, theirs: float) -> Row:
        """Time an entry whose unchanged frames are cached from the identity baseline. The script judges them all."""
        identity = MemoryCache()
        self._examine(self.dataset.pictures, identity)
        images = list(self.dataset.pictures)
        images[::3] = [_output(255 - decode(self.store.path(old.blob)), self.store) for old in images[::3]]

        def examine_entry() -> Any:
            cache = MemoryCache()
            cache.entries |= identity.entries
            return self._examine(images, cache)

        work = f"Judging {len(images)} images, two thirds unchanged, {self.case.name} on CPU"
        return Row(work, BASELINE, self._timed(examine_entry)[0], theirs, 4)

    def _examine(self, images: list[StoredImage], cache: MemoryCache) -> Any:
        return examine(self.judge, Examination(images, self.dataset, TrackSpec.model_construct(), self.store), cache)

    def _timed(self, judge: Callable[[], Any]) -> tuple[float, float]:
        cells = []
        time = best_of(
            REPEATS, lambda: cells.extend(measure(judge(), self.dataset.truth, [self.case.metric], resamples=0))
        )
        return time, cells[0].value or 0


def _table(case: Case, section: str, name: str, kind: Any) -> Any:
    file = SHARED / "challenges" / f"{case.challenge}.toml"
    spec = TypeAdapter(kind).validate_python(tomllib.loads(file.read_text())[section][name])
    return spec.with_paths(lambda _, path: file.parent / path)


def _dataset(case: Case, store: Store) -> Dataset:
    dataset = import_dataset(_table(case, "datasets", case.dataset, DatasetSpec), store)
    return Dataset(dataset.truth, [_output(decode(store.path(old.blob)), store) for old in dataset.pictures])


def _output(pixels: Pixels, store: Store) -> StoredImage:
    """Store the image as a container would save it. Sequester's own PNGs are quicker to read."""
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return StoredImage(store.put(file.getvalue()), pixels_hash(pixels), pixels.shape[1], pixels.shape[0])


def _first(dataset: Dataset, count: int) -> Dataset:
    def cut(labels: Any) -> Any:
        if labels is None:
            return None
        columns = {key: value for key, value in vars(labels).items() if isinstance(value, np.ndarray)}
        return replace(
            labels, **{key: value[labels.item < count] for key, value in columns.items() if key != "synsets"}
        )

    truth = dataset.truth
    return Dataset(Truth(truth.items[:count], cut(truth.boxes), cut(truth.objects)), dataset.pictures[:count])


def _stretched(dataset: Dataset, width: int, height: int, store: Store) -> Dataset:
    """Enlarge the images as super-resolution would, so that the truth stays as it is."""
    images = [_output(resized(decode(store.path(old.blob)), (width, height)), store) for old in dataset.pictures]
    return Dataset(dataset.truth, images)
