"""Which of the files under a dataset's paths its reader used. The others may be another dataset's secret."""

from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from sequester.formats import coco, pictures, references, text, videos, voc, yolo
from sequester.formats.folders import split_suffix
from sequester.formats.labels import is_label_file
from sequester.formats.stills import frame_name
from sequester.spec.datasets import DatasetSpec
from sequester.values import Dataset, Picture

LABEL_SUFFIXES = {"voc": voc.SUFFIXES, "coco": coco.SUFFIXES}  # the other formats are text
Blobs = dict[str, str]  # by path


def used_files(spec: DatasetSpec, dataset: Dataset, given: Mapping[str, Blobs], folders: Collection[str]) -> Blobs:
    """Return the used files of each key, as `key/path`. `folders` holds the keys that name a folder, not a file."""
    images = {item.name: picture for item, picture in zip(dataset.truth.items, dataset.pictures, strict=True)}
    whole = {stem for stem in _stems(given["images"], videos.SUFFIXES) if frame_name(stem, 0) in images}
    if spec.unlabelled == "skip" and spec.format != "vatic":  # it may skip single frames, and vatic only whole videos
        whole = set()
    used = dict(given) | {"images": _media(given["images"], images, whole)}
    if "reference" in given:
        used["reference"] = _media(given["reference"], _references(dataset, given["reference"]), whole)
    if "truth" in folders:
        used["truth"] = {path: blob for path, blob in given["truth"].items() if _has_labels(spec, path)}
    return {f"{key}/{path}": blob for key, files in used.items() for path, blob in files.items()}


def _stems(files: Blobs, suffixes: Collection[str]) -> dict[str, str]:
    """Return the path of each file that has one of the suffixes, by its name without the suffix."""
    return {stem: path for path in files for stem, suffix in [split_suffix(path)] if suffix in suffixes}


def _references(dataset: Dataset, files: Blobs) -> dict[str, Picture]:
    items, clips = [item.name for item in dataset.truth.items], _stems(files, videos.SUFFIXES)
    frames = [name for name in items if name.rpartition("/")[0] in clips]
    chosen = references.choose(items, [*_stems(files, pictures.SUFFIXES), *frames])
    return {chosen[name]: clean for name, clean in zip(items, dataset.references or [], strict=True) if name in chosen}


def _media(files: Blobs, used: Mapping[str, Picture], whole: Collection[str]) -> Blobs:
    """Return the files that hold these images. A video that is not among the `whole` ones gives its used frames."""
    images, clips = _stems(files, pictures.SUFFIXES), _stems(files, videos.SUFFIXES)
    found = {}
    for name, picture in used.items():
        video = name.rpartition("/")[0]
        if path := images.get(name) or (video in whole and clips.get(video)):
            found[path] = files[path]
        else:
            found[f"{name}.png"] = picture.blob
    return found


def _has_labels(spec: DatasetSpec, path: str) -> bool:
    if spec.format == "yolo" and not spec.class_names and path == yolo.CLASS_LIST:
        return True
    suffixes = LABEL_SUFFIXES.get(spec.format, text.SUFFIXES)
    return split_suffix(path)[1] in suffixes and is_label_file(PurePosixPath(path).name)
