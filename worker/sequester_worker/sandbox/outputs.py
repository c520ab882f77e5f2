"""Reads what a container wrote, trusting none of it."""

import math
import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from sequester.errors import Failure, Refusal, RunFailed
from sequester.formats.pictures import SUFFIXES, decode, opened, pixels_hash
from sequester.formats.predictions import NoFiles, read_predictions
from sequester.store import Batch, Store, file_hash
from sequester.values import Detections, Picture

THREADS = min(8, os.cpu_count() or 1)


def plain_files(found: Mapping[str, os.stat_result]) -> list[str]:
    for name, status in found.items():
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
            raise _bad(name, "is a link, a pipe or a socket. Write plain files")
    return sorted(name for name, status in found.items() if stat.S_ISREG(status.st_mode))


def collect_pictures(
    folder: Path, files: Sequence[str], names: Sequence[str], inputs: Sequence[Picture], max_scale: float, store: Store
) -> list[Picture]:
    written = _match(files, names)
    with Batch(store) as batch:
        pool = ThreadPoolExecutor(THREADS)
        try:
            return list(pool.map(lambda name, given: _picture(folder, name, given, max_scale, batch), written, inputs))
        finally:
            pool.shutdown(cancel_futures=True)


def collect_boxes(folder: Path, names: Sequence[str], classes: Sequence[str], max_detections: int) -> Detections:
    try:
        return read_predictions(folder, names, classes, max_detections=max_detections)
    except NoFiles as refusal:
        raise RunFailed(Failure.MISSING_OUTPUT, f"/output is empty. {refusal}") from refusal
    except Refusal as refusal:
        raise RunFailed(Failure.BAD_OUTPUT, _printable(str(refusal))) from refusal


def _match(files: Sequence[str], names: Sequence[str]) -> list[str]:
    by_stem = defaultdict(list)
    for file in files:
        if (suffix := PurePosixPath(file).suffix).lower() in SUFFIXES:
            by_stem[file.removesuffix(suffix)].append(file)
    if missing := [name for name in names if name not in by_stem]:
        stray = min(set(files).difference(*(by_stem.get(name, []) for name in names)), default=None)
        detail = f"{len(missing)} of {len(names)} inputs have no image under /output, such as {missing[0]}.png."
        hint = f" There is /output/{stray}: an output has the folder and stem of its input." if stray else ""
        raise RunFailed(Failure.MISSING_OUTPUT, _printable(detail + hint))
    for name in names:
        if len(by_stem[name]) > 1:
            raise _bad(by_stem[name][0], f"and {by_stem[name][1]} are both for one input. Write one")
    return [by_stem[name][0] for name in names]


def _picture(folder: Path, name: str, given: Picture, max_scale: float, batch: Batch) -> Picture:
    file = folder / name
    size = file.stat().st_size
    # Twice a 16-bit RGBA image, uncompressed. A decoder reads all metadata into memory.
    if size > 16 * given.width * given.height * max_scale**2 + (4 << 20):
        raise _bad(name, f"has {size:,} bytes, far more than its pixels need")
    if size == batch.store.path(given.blob).stat().st_size and file_hash(file) == given.blob:
        return given
    with _decoding(name), opened(file) as image:
        width, height = image.size
    _check_size(name, width, height, given, max_scale)
    with _decoding(name):
        pixels = decode(file)
    height, width = pixels.shape[:2]
    _check_size(name, width, height, given, max_scale)  # a TIFF may be turned as it is decoded
    if (digest := pixels_hash(pixels)) == given.pixels:
        return given
    with file.open("rb") as content:
        return Picture(batch.put(content), digest, width, height)


def _check_size(name: str, width: int, height: int, given: Picture, max_scale: float) -> None:
    sizes = f"is {width}×{height}, and its input is {given.width}×{given.height}."
    if width > math.ceil(given.width * max_scale) or height > math.ceil(given.height * max_scale):
        most = f"It may be up to {max_scale:g} times as large" if max_scale > 1 else "It must have the same size"
        raise _bad(name, f"{sizes} {most}")
    if width < given.width or height < given.height:
        raise _bad(name, f"{sizes} It may not be smaller: pad the input for your network, and crop the result")
    # Each side may have been rounded by a pixel.
    if abs(width * given.height - height * given.width) > given.width + given.height:
        raise _bad(name, f"{sizes} Scale both sides alike, and crop any padding")


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise _bad(name, f"is not a usable image. {str(refusal).rstrip('.')}") from refusal
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds on a malformed file
        raise _bad(name, "cannot be decoded") from error


def _bad(name: str, what: str) -> RunFailed:
    return RunFailed(Failure.BAD_OUTPUT, _printable(f"/output/{name} {what}."))


def _printable(text: str) -> str:
    """A file's name need not be UTF-8, and the detail is stored as text."""
    return text.encode(errors="replace").decode().replace("\0", "")
