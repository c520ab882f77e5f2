"""Small datasets, written as their tools write them."""

import zlib

import numpy as np
import pytest
from PIL import Image

from sequester.errors import Outage, Refusal
from sequester.spec.datasets import DatasetSpec

CODECS = {".avi": "MJPG", ".webm": "VP80", ".mpg": "mpg2", ".mts": "mpg2", ".wmv": "WMV2"}


def noise(seed, size=(64, 48)):
    return np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8)


def write(root, files):
    """Text and bytes go in as they are, arrays as images, and None as an image unlike any other."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            Image.fromarray(noise(zlib.crc32(name.encode())) if content is None else content).save(path)
    return root


def dataset(root, format, files, **keys):
    """The spec of `files`, in which each top file or folder is named for its key."""
    paths = {name.split("/")[0].split(".")[0]: root / name.split("/")[0] for name in files}
    write(root, files)
    return DatasetSpec(format=format, **paths, **keys)


def voc(*objects, size=(64, 48)):
    """An object is (class, x1, y1, x2, y2), and may end with its `difficult`."""
    boxes = "".join(
        f"<object><name>{name}</name><difficult>{int(any(flag))}</difficult><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
        for name, x1, y1, x2, y2, *flag in objects
    )
    return f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>\n{boxes}</annotation>"


def video(path, shades):
    """One flat frame for each shade of red."""
    import cv2

    path.parent.mkdir(parents=True, exist_ok=True)
    codec = CODECS.get(path.suffix.lower(), "mp4v")
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), 25, (64, 48))
    for shade in shades:
        writer.write(np.full((48, 64, 3), (0, 0, shade), np.uint8))
    writer.release()
    return path.read_bytes()


def away_once(store, monkeypatch):
    """The next put fails, as when it fills a batch and S3 does not answer."""

    def fail(_):
        del store.adopt_all
        raise Outage("The blob store does not answer.")

    monkeypatch.setattr("sequester.storage.store.BATCH_FILES", 1)
    store.adopt_all = fail


def refusal(function, *arguments, **keys):
    with pytest.raises(Refusal) as raised:
        function(*arguments, **keys)
    return str(raised.value)
