"""A frame's images. A file that a container wrote is never served, only its pixels."""

import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np
from PIL import Image

from sequester.datasets import overlays
from sequester.datasets.image_files import decode, encode
from sequester.errors import NotFound, TooLarge
from sequester.features.submissions.viewer.access import Shown
from sequester.features.submissions.viewer.schemas import Colour, Kind
from sequester.infra.blobs import store
from sequester.plugins.tasks import drawn_truth
from sequester.storage.packing import fingerprint
from sequester.values import Drawing, StoredImage

MOST_PIXELS = 34_000_000  # 1920x1080, enlarged four times
ENCODER = ThreadPoolExecutor(1, "viewer")  # so that however many look, one image is in memory
WRONG = np.array([(0, 0, 0, 0), (255, 40, 40, 255)], np.uint8)


def drawings(shown: Shown, item: int) -> dict[Kind, Drawing]:
    """Return what may be drawn of the run's own results and of the truth."""
    kind, blob = shown.plan.track.output_kind(shown.submission.built_in), shown.run.outputs
    result = kind.draw(blob, item, store()) if blob else None
    truth = drawn_truth(shown.dataset.truth, item) if shown.truth else None
    found: dict[Kind, Drawing | None] = {"result": result, "truth": truth}
    return {name: drawing for name, drawing in found.items() if drawing}


def kinds(shown: Shown, drawn: dict[Kind, Drawing]) -> list[Kind]:
    regions = [name for name, drawing in drawn.items() if drawing.regions]
    there: dict[Kind, object] = {
        "input": True,
        "output": shown.judged and shown.run.outputs,
        "reference": shown.truth and shown.dataset.references,
        **dict.fromkeys(regions, True),
        "errors": len(regions) == 2 and shown.evidence,
    }
    return [kind for kind, present in there.items() if present]


def legend(shown: Shown, drawn: dict[Kind, Drawing]) -> list[Colour]:
    classes = shown.plan.classes
    labels = [np.unique(overlays.labels(drawing, classes, store())) for drawing in drawn.values() if drawing.regions]
    present, colours = sorted({int(at) for each in labels for at in each} - {-1}), overlays.colours(len(classes))
    return [Colour(label=classes[at], colour=f"#{colours[at, :3].tobytes().hex()}") for at in present]


def find(shown: Shown, number: int, kind: Kind) -> tuple[str, Callable[[], bytes]]:
    """Return a hash of the image, and the slow work that makes its PNG."""
    item, classes = shown.item(number), shown.plan.classes
    drawn = drawings(shown, item)
    if kind not in (there := kinds(shown, drawn)):
        raise NotFound(f"This frame has no {kind} picture to show. It has: {', '.join(there)}.")
    if kind == "output":
        return (output := _outputs(shown.run.outputs)[item]).pixels, lambda: _encoded_again(output)
    if kind in ("input", "reference"):
        image = (shown.dataset.pictures if kind == "input" else shown.dataset.references or [])[item]
        return image.pixels, lambda: store().path(image.blob).read_bytes()  # it was encoded at import
    layers = list(drawn.values()) if kind == "errors" else [drawn[kind]]
    return fingerprint(layers, classes), lambda: _overlay(layers, classes)


@lru_cache(maxsize=2)
def _outputs(blob: str) -> list[StoredImage]:
    return store().load(blob, list[StoredImage])


def _encoded_again(image: StoredImage) -> bytes:
    if image.width * image.height > MOST_PIXELS:
        size = f"{image.width}×{image.height}"
        raise TooLarge(f"This output is {size}, and the viewer shows up to {MOST_PIXELS // 10**6} megapixels.")
    return encode(decode(store().path(image.blob)))


def _overlay(layers: list[Drawing], classes: list[str]) -> bytes:
    """Colour one layer by class. Of a result and its truth, colour where they differ."""
    first, *others = (overlays.labels(drawing, classes, store()) for drawing in layers)
    if others:
        pixels = WRONG[((first != others[0]) & (others[0] >= 0)).view(np.uint8)]
    else:
        pixels = overlays.colours(len(classes))[first]
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
