"""Which of the files under a dataset's paths its reader used. The others may be another dataset's secret."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from sequester.formats import coco, pictures, references, text, videos, voc, yolo
from sequester.formats.folders import split_suffix
from sequester.formats.labels import is_label_file
from sequester.formats.stills import frame_name
from sequester.spec.datasets import DatasetSpec
from sequester.values import Dataset

LABEL_SUFFIXES = {"voc": voc.SUFFIXES, "coco": coco.SUFFIXES}  # the other formats are text


def used_files(spec: DatasetSpec, dataset: Dataset, folders: Mapping[str, list[str]]) -> set[tuple[str, str]]:
    """Return each used file as its key and its path. `folders` lists the files of each key that names a folder."""
    items = [item.name for item in dataset.truth.items]
    clean = [split_suffix(path) for path in folders.get("reference", [])]
    clips = {stem for stem, suffix in clean if suffix in videos.SUFFIXES}
    stills = [stem for stem, suffix in clean if suffix in pictures.SUFFIXES]
    stills += [name for name in items if name.rpartition("/")[0] in clips]
    shown = {"images": set(items), "reference": set(references.choose(items, stills).values())}

    def is_used(key: str, path: str) -> bool:
        stem, suffix = split_suffix(path)
        if key == "truth":
            lists_classes = spec.format == "yolo" and not spec.class_names and path == yolo.CLASS_LIST
            has_labels = suffix in LABEL_SUFFIXES.get(spec.format, text.SUFFIXES)
            return lists_classes or (has_labels and is_label_file(PurePosixPath(path).name))
        if suffix in videos.SUFFIXES:
            return frame_name(stem, 0) in shown.get(key, ())
        return suffix in pictures.SUFFIXES and stem in shown.get(key, ())

    return {(key, path) for key, paths in folders.items() for path in paths if is_used(key, path)}
