"""Runs a chain of built-in baselines on a dataset's images."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

from sequester.datasets.image_files import decode, keep
from sequester.errors import Failure, RunFailed
from sequester.spec.baselines import IDENTITY, TEMPORAL, steps
from sequester.storage.store import Batch, Store
from sequester.values import Item, Pixels, StoredImage
from sequester_worker.baselines import detail, temporal, tone, visibility

FILTERS: dict[str, Callable[[Pixels], Pixels]] = {
    "unsharp": detail.unsharp,
    "equalize": tone.equalize,
    "clahe": tone.clahe,
    "gamma": tone.gamma,
    "deinterlace": detail.deinterlace,
    "deblock": detail.deblock,
    "denoise": detail.denoise,
    "bicubic": detail.bicubic,
    "dehaze": visibility.dehaze,
    "msrcr": visibility.msrcr,
    "lime": visibility.lime,
}
CLIP_FRAMES = 32
MAX_THREADS = 8


@dataclass(frozen=True)
class Clip:
    """One thread's share: the items that it writes, and the frames around them that it only reads."""

    before: list[int]
    items: list[int]
    after: list[int]


def run_baseline(
    baseline: str,
    items: Sequence[Item],
    images: Sequence[StoredImage],
    store: Store,
    stop: Callable[[], bool] = lambda: False,
) -> list[StoredImage]:
    """Return one output for each item, in their order. `stop` is called before each frame, from several threads."""
    chain = [step for step in steps(baseline) if step != IDENTITY]
    if not chain:
        return list(images)

    def read(index: int) -> Pixels:
        if stop():
            raise RunFailed(Failure.CANCELLED, "The run was cancelled.")
        return decode(store.path(images[index].blob))

    def write(clip: Clip) -> list[tuple[int, StoredImage]]:
        frames = enhance(chain, map(read, clip.before + clip.items + clip.after))
        wanted = islice(frames, len(clip.before), None)
        return [(index, keep(next(wanted), batch)) for index in clip.items]

    clips = _clips(items, margin=temporal.RADIUS * chain.count(TEMPORAL))
    with Batch(store) as batch, ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as pool:
        outputs = dict(output for written in pool.map(write, clips) for output in written)
    return [outputs[index] for index in range(len(items))]


def enhance(chain: Sequence[str], frames: Iterable[Pixels]) -> Iterator[Pixels]:
    """Pass consecutive frames through the steps, holding only those that a step still needs."""
    for step in chain:
        frames = temporal.temporal(frames) if step == TEMPORAL else map(FILTERS[step], frames)
    return iter(frames)


def _clips(items: Sequence[Item], margin: int) -> Iterator[Clip]:
    sequences = defaultdict(list)
    for index, item in sorted(enumerate(items), key=lambda pair: pair[1].frame):
        if margin and item.sequence is not None:
            sequences[item.sequence].append(index)
        else:
            yield Clip([], [index], [])
    for frames in sequences.values():
        for start in range(0, len(frames), CLIP_FRAMES):
            end = start + CLIP_FRAMES
            yield Clip(frames[max(0, start - margin) : start], frames[start:end], frames[end : end + margin])
