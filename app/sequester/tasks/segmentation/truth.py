"""Reads the format `masks`: one PNG for each image."""

import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, cast

import numpy as np
from pydantic import Field

from sequester.datasets import class_lists, folders, grouping
from sequester.datasets.findings import Findings, some
from sequester.datasets.frames import UNKNOWN, SourceFrame
from sequester.datasets.image_files import opened
from sequester.datasets.names import ClassNames, ImageNames, name_key
from sequester.datasets.reading import Reading
from sequester.datasets.written_images import THREADS
from sequester.errors import Refusal
from sequester.outputs.masks import files
from sequester.plugins.tasks import Format
from sequester.spec.datasets import DatasetSpec
from sequester.storage.store import Batch
from sequester.tasks.segmentation import colours
from sequester.tasks.segmentation.evidence import count
from sequester.values import Ints, Labels, StoredImage, Truth

MOST_CLASSES = 4096
# The 19 classes that Cityscapes and ACDC score, in the order of their train ids, each with its label id.
CITYSCAPES = {
    "road": 7, "sidewalk": 8, "building": 11, "wall": 12, "fence": 13, "pole": 17, "traffic light": 19,
    "traffic sign": 20, "vegetation": 21, "terrain": 22, "sky": 23, "person": 24, "rider": 25, "car": 26,
    "truck": 27, "bus": 28, "train": 31, "motorcycle": 32, "bicycle": 33,
}  # fmt: skip


class MaskDataset(DatasetSpec):
    hashed = f"{DatasetSpec.hashed} ignore colours"

    ignore: tuple[Annotated[int, Field(ge=0, lt=1 << 16)] | str, ...] = Field(
        (), description="Numbers or classes in the masks whose pixels are not scored, such as 255."
    )
    colours: Path | None = Field(None, description="For masks in colour: a table of class, red, green and blue.")


class _Numbering:
    """Turns a mask's own numbers or colours into places in `classes`. An ignored pixel gets the place after them."""

    def __init__(self, spec: MaskDataset, paths: Iterable[str], findings: Findings) -> None:
        table = colours.read_table(spec.colours, findings) if spec.colours else {}
        cityscapes = any(re.search(rf"{files.MASK_ENDING}$", path[:-4]) for path in paths)
        ignored_names = {name_key(each) for each in spec.ignore if isinstance(each, str) and not each.isdigit()}
        coloured = [name for name in dict.fromkeys(table.values()) if name_key(name) not in ignored_names]
        listed = class_lists.read(spec.class_names, findings) if spec.class_names else coloured
        findings.stop_at_problems()
        self.classes = listed or [*CITYSCAPES] * cityscapes
        if not 2 <= len(self.classes) <= MOST_CLASSES:
            raise Refusal(f"Give the class names: a file with 2 to {MOST_CLASSES:,} lines, for the numbers from 0.")
        self.cityscapes = cityscapes and list(map(name_key, self.classes)) == list(CITYSCAPES)
        void, names = len(self.classes), ClassNames(self.classes, "Add it to the class names, or to `ignore`.")
        ignored = {int(each) for each in spec.ignore if str(each).isdigit()}
        with findings.at("ignore"):
            only_colours = set(map(name_key, table.values())) - names.loose.keys()
            ignored |= {names.find(name) for name in ignored_names - only_colours}
        self.ignored = np.isin(np.arange(void), list(ignored))
        self.numbers = dict(enumerate(range(void))) | dict.fromkeys([*ignored, *[255] * self.cityscapes], void)
        self.colours = {}
        with findings.at(spec.colours.name if spec.colours else ""):
            for colour, name in table.items():
                self.colours[colour] = void if name_key(name) in ignored_names else self.numbers[names.find(name)]
        findings.stop_at_problems()

    def read(self, file: Path, size: tuple[int, int]) -> Ints:
        void, numbers = len(self.classes), self.numbers
        if self.cityscapes and file.stem.endswith("_labelIds"):
            numbers = dict.fromkeys(range(34), void) | {id: numbers[at] for at, id in enumerate(CITYSCAPES.values())}
        with opened(file) as image:
            files.check_header(image, size)
            if self.colours:
                return files.compact(colours.numbers_in(image, self.colours), void)
            try:
                written = files.numbers_in(image, numbers, "Give `colours`, a table with the colour of each class.")
            except files.UnknownNumber as refusal:
                advice = f"The classes are numbered from 0 to {void - 1}. If it marks pixels with no label,"
                raise Refusal(f"{refusal} {advice} add it to `ignore`.") from None
        table = np.full(max(numbers) + 1, void)
        table[list(numbers)] = list(numbers.values())
        return files.compact(table, void)[written]


def mask_paths(paths: Iterable[str]) -> list[str]:
    """Keep the paths that are read. Where a scene has both train ids and label ids, those are the train ids."""
    masks = set(filter(files.is_mask, paths))
    return sorted(
        path for path in masks if "_labelIds" not in path or path.replace("_labelIds", "_labelTrainIds") not in masks
    )


def read(reading: Reading) -> Truth:
    found, findings = folders.files(reading.labels), reading.findings
    if not (paths := mask_paths(found)):
        raise Refusal(f"{reading.labels.name}: It holds no PNG mask, so nothing can be scored.")
    numbering = _Numbering(cast(MaskDataset, reading.spec), paths, findings)
    items = reading.items(paired := _pair(reading, paths))
    if turned := [frame.where for frame in reading.frames if frame.shape.orientation != 1]:
        findings.warnings.append(
            f"Turned upright by their EXIF orientation, with masks taken as upright: {some(turned)}."
        )
    # Images that have the same mask file, such as one street in several fogs, show one scene.
    items = grouping.join_by_reference(items, [StoredImage("", paired.get(i.name, i.name), 1, 1) for i in items])
    void, batch = len(numbering.classes), Batch(reading.store) if reading.store else None

    def keep(frame: SourceFrame) -> tuple[StoredImage, Ints] | None:
        if frame.name in paired and frame.shape != UNKNOWN:
            with findings.at(folders.place(reading.labels, paired[frame.name])):
                numbers = numbering.read(found[paired[frame.name]], frame.shape.size)
                return files.described(numbers, batch), count(numbers, numbers, void)[:, 0]
        return None

    with batch or nullcontext(), ThreadPoolExecutor(THREADS) as pool:
        masks = list(filter(None, pool.map(keep, reading.frames if batch else [])))
    item = np.arange(len(masks)).repeat([len(present) for _, present in masks])
    if batch and not len(item) and not findings.problems:
        findings.problems.append(f"{reading.labels.name}: Every pixel is ignored, so nothing can be scored.")
    label = np.concatenate([item[:0], *(present for _, present in masks)])
    images, arrays = [image for image, _ in masks], {"ignored": numbering.ignored.astype(float)}
    return Truth(items, labels=Labels("segmentation", numbering.classes, item, label, images, arrays))


def _pair(reading: Reading, paths: list[str]) -> dict[str, str]:
    """Return the path of each image's mask."""
    scenes = ImageNames(list(dict.fromkeys(map(files.scene_of, reading.names))))
    by_scene: dict[str, str] = {}
    for path in paths if reading.frames else ():
        with reading.findings.at(folders.place(reading.labels, path)):
            scene = scenes.names[scenes.find(files.scene_of(path[:-4]))]
            if (first := by_scene.setdefault(scene, path)) != path:
                raise Refusal(f"The image {scene!r} already has the mask {first}. Keep one.")
    return {name: by_scene[scene] for name in reading.names if (scene := files.scene_of(name)) in by_scene}


FORMAT = Format(
    read, ("truth", "class_names", "colours"), lambda _, paths: mask_paths(paths), MaskDataset, numbers_its_classes=True
)
