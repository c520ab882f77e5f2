"""Which of the files under a dataset's paths its reader used. The others may be another dataset's secret."""

from collections.abc import Collection, Mapping

from sequester.datasets import image_files, references, videos
from sequester.datasets.folders import split_suffix
from sequester.datasets.frames import frame_name
from sequester.spec.datasets import DatasetSpec
from sequester.values import Dataset, StoredImage

Blobs = dict[str, str]  # by path


def used_files(spec: DatasetSpec, dataset: Dataset, given: Mapping[str, Blobs], folders: Collection[str]) -> Blobs:
    """Return the used files of each key, as `key/path`. `folders` holds the keys that name a folder, not a file."""
    images = {item.name: image for item, image in zip(dataset.truth.items, dataset.pictures, strict=True)}
    whole = {stem for stem in _stems(given["images"], videos.SUFFIXES) if frame_name(stem, 0) in images}
    if spec.unlabelled == "skip" and not spec.reader.by_video:  # it may skip single frames
        whole = set()
    used = dict(given) | {"images": _media(given["images"], images, whole)}
    if "reference" in given:
        used["reference"] = _media(given["reference"], _references(dataset, given["reference"]), whole)
    if "truth" in folders:
        used["truth"] = {path: given["truth"][path] for path in spec.reader.used(spec, list(given["truth"]))}
    return {f"{key}/{path}": blob for key, files in used.items() for path, blob in files.items()}


def _stems(files: Blobs, suffixes: Collection[str]) -> dict[str, str]:
    """Return the path of each file that has one of the suffixes, by its name without the suffix."""
    return {stem: path for path in files for stem, suffix in [split_suffix(path)] if suffix in suffixes}


def _references(dataset: Dataset, files: Blobs) -> dict[str, StoredImage]:
    items, clips = [item.name for item in dataset.truth.items], _stems(files, videos.SUFFIXES)
    frames = [name for name in items if name.rpartition("/")[0] in clips]
    chosen = references.choose(items, [*_stems(files, image_files.SUFFIXES), *frames])
    return {chosen[name]: clean for name, clean in zip(items, dataset.references or [], strict=True) if name in chosen}


def _media(files: Blobs, used: Mapping[str, StoredImage], whole: Collection[str]) -> Blobs:
    """Return the files that hold these images. A video that is not among the `whole` ones gives its used frames."""
    images, clips = _stems(files, image_files.SUFFIXES), _stems(files, videos.SUFFIXES)
    found = {}
    for name, image in used.items():
        video = name.rpartition("/")[0]
        if path := images.get(name) or (video in whole and clips.get(video)):
            found[path] = files[path]
        else:
            found[f"{name}.png"] = image.blob
    return found
