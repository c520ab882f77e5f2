"""A detector's boxes: one text file an image, or one COCO results file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from sequester.datasets import bundles, geometry, text
from sequester.datasets.bundles import BundleFile
from sequester.datasets.findings import Findings, some
from sequester.datasets.folders import split_suffix
from sequester.datasets.geometry import COLUMNS, Layout
from sequester.datasets.names import ClassNames, ImageNames
from sequester.errors import Problems, Refusal, TooLarge
from sequester.outputs.boxes import coco
from sequester.plugins.outputs import MissingOutput
from sequester.values import Detections, Floats, Ints

MAX_BYTES = 512 << 20
ROW_BYTES = 400  # generous, for the limit on one image's file
ENOUGH = Problems.SHOWN + 1  # problems; a file that is wrong throughout is not read to its end
K = TypeVar("K")


@dataclass(frozen=True)
class Reader:
    images: ImageNames
    classes: ClassNames
    max_detections: int
    findings: Findings


def read_predictions(
    path: Path,
    names: Sequence[str],
    classes: Sequence[str],
    *,
    max_detections: int = 10_000,
    boxes: Layout = "xyxy",
    image_ids: Mapping[str, str] | None = None,
    category_ids: Mapping[str, str] | None = None,
    class_advice: str = "",
) -> Detections:
    """Read and check a detector's boxes. `names[i]` is the writer's name for item i. `max_detections` is per image.

    `image_ids` and `category_ids` give the names behind a COCO label file's own ids, for results that use those.
    """
    reader = Reader(ImageNames(names), ClassNames(classes, class_advice), max_detections, Findings())
    with bundles.entries(path) as entries:
        if not entries:
            raise MissingOutput("There is no file of predictions. To say that nothing was found, write a file with [].")
        results, texts = _split_by_format(path, entries)
        if sum(entry.size for entry in results + texts) > MAX_BYTES:
            raise TooLarge(f"The predictions are larger than {MAX_BYTES >> 20} MB. Drop the boxes of lowest score.")
        if results:
            found = _from_results(reader, results[0], image_ids or {}, category_ids or {})
        else:
            found = _from_texts(reader, texts, boxes)
    reader.findings.stop_at_problems()
    if geometry.are_fractions(found.xyxy):
        raise Refusal("Every box is within 2 pixels of the corner. Write pixels, not fractions of the image's size.")
    order = np.argsort(found.item, kind="stable")
    return Detections(
        list(classes), found.item[order], found.label[order], found.xyxy.take(order, 0), found.score[order]
    )


def _split_by_format(path: Path, entries: list[BundleFile]) -> tuple[list[BundleFile], list[BundleFile]]:
    if path.is_file() and not bundles.is_zip(path):
        is_json = path.suffix.lower() == ".json" or bundles.starts_with(path, b"[", b"{")
        return (entries, []) if is_json else ([], entries)
    results = [entry for entry in entries if split_suffix(entry.name)[1] == ".json"]
    texts = [entry for entry in entries if split_suffix(entry.name)[1] in text.SUFFIXES]
    wanted = "Predictions are one .txt file an image, or one COCO results .json file"
    if len(results) + bool(texts) > 1:
        raise Refusal(
            f"{wanted}, and there are {some([entry.name for entry in results + texts])}. Keep one of the two."
        )
    if not (results or texts):
        raise Refusal(f"{wanted}, and there is only {some([entry.name for entry in entries])}.")
    return results, texts


def _from_texts(reader: Reader, entries: Sequence[BundleFile], layout: Layout) -> Detections:
    parts = [_nothing()]
    seen: dict[int, str] = {}
    for entry in entries:
        with reader.findings.at(entry.name):
            stem, suffix = split_suffix(entry.name)
            nameless = not suffix and len(reader.images.names) == 1
            item = 0 if nameless else reader.images.find(stem if suffix in text.SUFFIXES else entry.name)
            if item in seen:
                raise Refusal(f"{seen[item]} is for the same image. Keep one.")
            seen[item] = entry.name
            parts.append(_from_text(reader, entry, item, layout))
        if len(reader.findings.problems) >= ENOUGH:
            break
    columns = zip(*((part.item, part.label, part.xyxy, part.score) for part in parts), strict=True)
    return Detections([], *map(np.concatenate, columns))


def _from_text(reader: Reader, entry: BundleFile, item: int, layout: Layout) -> Detections:
    if entry.size > (reader.max_detections + 100) * ROW_BYTES:
        raise _too_many(reader, "It is too large")
    named, plain = f"class score {COLUMNS[layout]}", f"{COLUMNS[layout]} score"
    layouts = (named, plain) if len(reader.classes.classes) == 1 else (named,)
    lines = text.number_lines(text.decode(entry.read()), *layouts)
    if len(lines) > reader.max_detections:
        raise _too_many(reader, f"It has {len(lines):,} rows")
    first = lines[0][1].split() if lines else []
    is_plain = plain in layouts and len(first) == 5 and text.is_number(first[0])
    rows = text.rows(lines, plain if is_plain else named, entry.name, reader.findings)

    def where(row: int) -> str:
        return f"{entry.name}, line {rows.lines[row]}"

    label: Ints
    if is_plain:
        box, score, label = rows.values[:, :4], rows.values[:, 4], np.zeros(len(rows.lines), np.int64)
        if len(score) and (score > 1).all() and ((box[:, 0] > 0) & (box[:, 0] < 1)).all():
            raise Refusal(f"Its rows seem to start with the score. Rows are: {plain}, or: {named}.")
    else:
        box, score = rows.values[:, 1:], rows.values[:, 0]
        places: dict[str, int] = {}
        of_row = np.array([places.setdefault(name, len(places)) for name in rows.names], np.int64)
        label = _look_up(list(places), of_row, reader.classes.find, where, reader.findings)
    xyxy = _checked(box, score, layout, where, reader.findings)
    return Detections([], np.full(len(score), item), label, xyxy, score)


def _from_results(
    reader: Reader, entry: BundleFile, image_ids: Mapping[str, str], category_ids: Mapping[str, str]
) -> Detections:
    results = coco.read_results(b"[]")
    with reader.findings.at(entry.name):
        results = coco.read_results(entry.read())

    def where(row: int) -> str:
        return f"{entry.name}, row {row + 1}"

    def image(written: int | str) -> int:
        if image_ids and isinstance(written, int) and str(written) not in image_ids:
            raise Refusal(f"The labels have no image with the id {written}.")
        return reader.images.find(image_ids.get(str(written), written))

    def category(written: int | str) -> int:
        return _category(written, numbering, reader.classes)

    numbering = category_ids or _published_numbers(reader.classes.classes, results.categories.distinct)
    item = _look_up(*results.images, image, where, reader.findings)
    label = _look_up(*results.categories, category, where, reader.findings)
    xyxy = _checked(results.xywh, results.score, "xywh", where, reader.findings)
    counts = np.bincount(item[item >= 0], minlength=1)
    if counts.max() > reader.max_detections:
        raise _too_many(
            reader, f"{entry.name}: {reader.images.names[int(counts.argmax())]!r} has {counts.max():,} rows"
        )
    return Detections([], item, label, xyxy, results.score)


def _published_numbers(classes: Sequence[str], used: Sequence[int | str]) -> dict[str, str]:
    """Return the class name of each id, counted from 1 as in COCO.

    A 0 is refused and never shifts the rest, except with a single class, which cannot be mistaken.
    """
    start = 0 if len(classes) == 1 and set(used) == {0} else 1
    return {str(number): name for number, name in enumerate(classes, start)}


def _category(written: int | str, numbering: Mapping[str, str], classes: ClassNames) -> int:
    if written in classes.exact:
        return classes.exact[written]
    if isinstance(written, int) and str(written) not in numbering:
        ids = some([f"{number} for {name}" for number, name in numbering.items()], 3)
        raise Refusal(f"There is no category_id {written}. Write the name of the class, or its id: {ids}.")
    return classes.find(numbering.get(str(written), str(written)))


def _look_up(
    distinct: Sequence[K], of_row: Ints, find: Callable[[K], int], where: Callable[[int], str], findings: Findings
) -> Ints:
    """Look up each distinct value once. An unknown one becomes -1, and is reported at its first row."""
    found = np.full(len(distinct), -1)
    for place, value in enumerate(distinct):
        try:
            found[place] = find(value)
        except Refusal as refusal:
            findings.problems.append(f"{where(int(np.argmax(of_row == place)))}: {refusal}")
            if len(findings.problems) >= ENOUGH:
                break
    return found.take(of_row)


def _checked(box: Floats, score: Floats, layout: Layout, where: Callable[[int], str], findings: Findings) -> Floats:
    xyxy = geometry.corners(box, layout)
    unscored = ((row, "The score is not a finite number.") for row in np.flatnonzero(~np.isfinite(score)).tolist())
    faults = islice(chain(geometry.faults(xyxy, layout), unscored), ENOUGH)
    findings.problems += [f"{where(row)}: {fault}" for row, fault in faults]
    return xyxy


def _too_many(reader: Reader, fault: str) -> Refusal:
    return Refusal(f"{fault}. An image may have {reader.max_detections:,} boxes: keep those of highest score.")


def _nothing() -> Detections:
    return Detections([], np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, 4)), np.empty(0))
