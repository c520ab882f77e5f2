"""An image for each input, as an enhancer or a built-in baseline writes them."""

from collections.abc import Mapping, Sequence

from sequester.datasets.image_files import decode, encode
from sequester.outputs.images.reading import read
from sequester.plugins.outputs import OutputFacts, OutputKind
from sequester.spec.tracks import TrackSpec
from sequester.storage.packing import fingerprint
from sequester.values import StoredImage

BYTES_A_PIXEL = 4


def _facts(images: list[StoredImage], inputs: Sequence[StoredImage]) -> OutputFacts:
    pairs = list(zip(images, inputs, strict=True))
    # A side may be rounded up to the next pixel.
    scale = max(max((new.width - 1) / old.width, (new.height - 1) / old.height) for new, old in pairs)
    unchanged = sum(new.pixels == old.pixels for new, old in pairs) / len(pairs)
    return OutputFacts(fingerprint([image.pixels for image in images]), unchanged, extremes={"scale": scale})


def _broken_limit(extremes: Mapping[str, float], track: TrackSpec) -> str | None:
    too_large = extremes["scale"] >= track.max_scale
    return f"It enlarges images beyond max_scale = {track.max_scale:g}." if too_large else None


def _describe(track: TrackSpec) -> str:
    size = f"up to {track.max_scale:g} times as large" if track.max_scale > 1 else "of the same size"
    return f"An image for each input, {size}"


KIND = OutputKind(
    name="images",
    type=list[StoredImage],
    read=read,
    room=lambda track, inputs: sum(one.width * one.height for one in inputs) * track.max_scale**2 * BYTES_A_PIXEL,
    export=lambda images, item, store: (".png", encode(decode(store.path(images[item].blob)))),
    describe=_describe,
    advice="Write one image to /output for each one in /input.",
    by_item=lambda images, _: [image.pixels for image in images],
    blobs=lambda images: (image.blob for image in images),
    facts=_facts,
    broken_limit=_broken_limit,
)
