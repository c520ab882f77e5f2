"""Video files, through OpenCV."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sequester.errors import Refusal
from sequester.values import Pixels

SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts", ".wmv")
INDEXED = (".mp4", ".m4v", ".mov", ".avi")  # the others estimate their number of frames from a duration
MAX_FRAMES = 1_000_000
UNREADABLE = "It is not a video that can be decoded. Save it as MP4, or give its frames as a folder of images."

# FFmpeg goes by content, and would follow a playlist to other files.
CONTAINER = re.compile(
    rb"....(ftyp|moov|mdat|wide|free|skip)|RIFF|\x1aE\xdf\xa3|\0\0\x01[\xba\xb3]|0&\xb2u|(....)?G.{187}(....)?G",
    re.DOTALL,
)


def _opencv() -> Any:
    try:
        import cv2
    except ImportError:
        raise Refusal("Reading video needs OpenCV: pip install opencv-python-headless") from None
    return cv2


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    cv2 = _opencv()
    with file.open("rb") as start:
        if not CONTAINER.match(start.read(256)):
            raise Refusal(UNREADABLE)
    capture = cv2.VideoCapture(str(file.absolute()), cv2.CAP_FFMPEG)
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        yield capture
    finally:
        capture.release()


def probe(file: Path) -> tuple[int, int, int]:
    """Return the width, height and number of frames. A truncated file may hold fewer frames than it states."""
    with _opened(file) as capture:
        decoded, first = capture.read()
        if not decoded:
            raise Refusal(UNREADABLE)
        count = int(capture.get(_opencv().CAP_PROP_FRAME_COUNT))
        if count <= 0 or file.suffix.lower() not in INDEXED:
            count = 1 + sum(1 for _ in iter(capture.grab, False))
    if count > MAX_FRAMES:
        raise Refusal(f"It has {count:,} frames, and the limit is {MAX_FRAMES:,}. Cut out the part that is labelled.")
    return first.shape[1], first.shape[0], count


def frames(file: Path) -> Iterator[Pixels]:
    with _opened(file) as capture:
        while (frame := capture.read()[1]) is not None:
            yield np.ascontiguousarray(frame[:, :, ::-1])
