"""The few public images on which a container runs before it may see secret ones."""

from functools import cache

from sequester.datasets.image_files import keep
from sequester.features.challenges.plan import Plan
from sequester.features.challenges.sources import service as sources
from sequester.infra.blobs import store
from sequester.values import Dataset, Item, Truth

SIZE = 4


def sample_of(plan: Plan) -> Dataset:
    sequences = plan.track.sequences
    if plan.sample:
        return few(sources.dataset(plan.sample.content), sequences=sequences)
    # No row names these blobs, so the cleanup may have removed them.
    if not all(store().has(image.blob) for image in _bundled(sequences=sequences).pictures):
        _bundled.cache_clear()
    return _bundled(sequences=sequences)


def few(dataset: Dataset, *, sequences: bool) -> Dataset:
    """Pick the start of one sequence if containers get sequences, and otherwise items from all over the dataset."""
    items = dataset.truth.items
    if sequences and items[0].sequence is not None:
        frames = [at for at, item in enumerate(items) if item.sequence == items[0].sequence]
        chosen = sorted(sorted(frames, key=lambda at: items[at].frame)[:SIZE])
    else:
        chosen = sorted({step * len(items) // SIZE for step in range(SIZE)})
    return Dataset(Truth([items[at] for at in chosen]), [dataset.pictures[at] for at in chosen])


@cache
def _bundled(*, sequences: bool) -> Dataset:
    """Return photos that come with scikit-image. A sequence is a slow pan over one of them."""
    from skimage import data

    if sequences:
        photos = [data.coffee()[8 * frame : 8 * frame + 360, 16 * frame : 16 * frame + 540] for frame in range(SIZE)]
    else:
        photos = [data.astronaut(), data.chelsea(), data.coffee(), data.rocket()]
    images = [keep(photo, store()) for photo in photos]
    items = [
        Item(
            str(at), one.width, one.height, group="sample", sequence="pan" if sequences else None, frame=at * sequences
        )
        for at, one in enumerate(images)
    ]
    return Dataset(Truth(items), images)
