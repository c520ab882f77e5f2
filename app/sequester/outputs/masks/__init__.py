"""A mask for each input: a PNG in which each pixel is the number of its class."""

from sequester.outputs.masks import files
from sequester.outputs.masks.reading import Masks, read_masks
from sequester.plugins.outputs import OutputFacts, OutputKind
from sequester.storage.packing import fingerprint
from sequester.storage.store import Store
from sequester.values import Drawing

BYTES_A_PIXEL = 4


def _draw(blob: str, item: int, store: Store) -> Drawing:
    masks = store.load(blob, Masks)
    return Drawing(regions=masks.images[item], classes=masks.classes)


KIND = OutputKind(
    name="masks",
    type=Masks,
    read=lambda path, given, store: read_masks(path, given.names, given.images, given.classes, store),
    room=lambda track, inputs: sum(image.width * image.height for image in inputs) * BYTES_A_PIXEL,
    export=lambda masks, item, store: (".png", files.encode(files.load(store.path(masks.images[item].blob)))),
    describe=lambda track: "A PNG mask of class numbers for each input, of the same size",
    advice="Write one PNG mask to /output for each image in /input, under the same name.",
    by_item=lambda masks, _: [image.pixels for image in masks.images],
    upload_hint="A zip with one PNG mask for each image, under the image's name.",
    first_class=0,
    blobs=lambda masks: (image.blob for image in masks.images),
    facts=lambda masks, _: OutputFacts(fingerprint(masks.classes, [image.pixels for image in masks.images])),
    draw=_draw,
)
