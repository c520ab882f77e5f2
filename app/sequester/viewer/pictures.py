"""A frame's pictures. A file that a container wrote is never served, only its pixels."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

from sequester.errors import NotFound, TooLarge
from sequester.formats.pictures import decode, encode
from sequester.infra.blobs import store
from sequester.values import Picture
from sequester.viewer.access import Shown
from sequester.viewer.schemas import Kind

MOST_PIXELS = 34_000_000  # 1920x1080, enlarged four times
ENCODER = ThreadPoolExecutor(1, "viewer")  # so that however many look, one picture is in memory


def kinds(shown: Shown) -> list[Kind]:
    there: dict[Kind, object] = {
        "input": True,
        "output": shown.wrote_pictures and shown.run.outputs,
        "reference": shown.truth and shown.dataset.references,
    }
    return [kind for kind, present in there.items() if present]


def find(shown: Shown, number: int, kind: Kind) -> Picture:
    item = shown.item(number)
    if kind not in kinds(shown):
        raise NotFound(f"This frame has no {kind} picture to show. It has: {', '.join(kinds(shown))}.")
    if kind == "output":
        return _outputs(shown.run.outputs)[item]
    return (shown.dataset.pictures if kind == "input" else shown.dataset.references or [])[item]


@lru_cache(maxsize=2)
def _outputs(blob: str) -> list[Picture]:
    return store().load(blob, list[Picture])


def as_png(picture: Picture, kind: Kind) -> bytes:
    path = store().path(picture.blob)
    if kind != "output":
        return path.read_bytes()  # encoded at import
    if picture.width * picture.height > MOST_PIXELS:
        size = f"{picture.width}×{picture.height}"
        raise TooLarge(f"This output is {size}, and the viewer shows up to {MOST_PIXELS // 10**6} megapixels.")
    return encode(decode(path))
