"""A run's outputs as files for people, written afresh so that none of a container's own bytes reach them."""

from collections.abc import Iterator

from sequester.formats.pictures import decode, encode
from sequester.store import Store
from sequester.values import Detections, Outputs


def output_files(outputs: Outputs, items: int, store: Store) -> Iterator[tuple[str, bytes]]:
    """A name and content for each item, numbered from 0."""
    for item in range(items):
        if isinstance(outputs, Detections):
            yield f"{item}.txt", _rows(outputs, item).encode()
        else:
            yield f"{item}.png", encode(decode(store.path(outputs[item].blob)))


def _rows(found: Detections, item: int) -> str:
    own = found.item == item
    rows = zip(found.label[own], found.score[own].tolist(), found.xyxy[own].tolist(), strict=True)
    return "".join(f"{found.classes[label]} {score} {' '.join(map(str, box))}\n" for label, score, box in rows)
