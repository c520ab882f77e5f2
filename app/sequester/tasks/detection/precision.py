"""Average precision of matched detections, with a weight for each group."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from sequester.tasks.detection.matching import Matches
from sequester.tasks.detection.overlaps import starts
from sequester.tasks.detection.running import Running, highest_from_here
from sequester.values import Bools, Floats, Ints

COCO_RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Envelope:
    """Points x resamples, for one class at one threshold."""

    threshold: int
    label: int
    found: Floats
    precision: Floats


Area: TypeAlias = Callable[[Envelope, Ints], Floats]  # given the class's number of boxes in each resample


def all_points(envelope: Envelope, boxes: Ints) -> Floats:
    return _under(envelope.found, envelope.precision) / boxes


def coco_points(envelope: Envelope, boxes: Ints) -> Floats:
    reached = COCO_RECALLS.searchsorted(envelope.found.astype(np.float64) / boxes, side="right")
    return _under(reached.astype(envelope.found.dtype), envelope.precision) / len(COCO_RECALLS)


def _under(reached: Floats, precision: Floats) -> Floats:
    return np.asarray(reached[0] * precision[0] + np.einsum("pr,pr->r", reached[1:] - reached[:-1], precision[1:]))


class Ranked:
    """Detections by class and falling score. What does not depend on the weights is worked out once."""

    def __init__(self, label: Ints, group: Ints, matches: Matches) -> None:
        self._peaks = [_Peaks(label, group, *rows) for rows in zip(matches.hit, matches.ignored, strict=True)]
        self._all = Running(group, np.concatenate([peaks.stops for peaks in self._peaks]))

    def envelopes(self, weights: Ints, dtype: type[np.floating]) -> Iterator[Envelope]:
        """Yield an envelope for each threshold and class that has a hit."""
        totals = self._all.totals(weights)
        for threshold, peaks in enumerate(self._peaks):
            seen, totals = totals[: len(peaks.stops)], totals[len(peaks.stops) :]
            if peaks.ignored:
                seen -= peaks.ignored.totals(weights)
            hits = peaks.hits.totals(weights)
            for label, start, stop in peaks.classes:
                found = (hits[start + 1 : stop] - hits[start]).astype(dtype)
                precision = (seen[start + 1 : stop] - seen[start]).astype(dtype)
                np.divide(found, np.maximum(precision, 1, out=precision), out=precision)
                yield Envelope(threshold, label, found, highest_from_here(precision))


class _Peaks:
    """Precision only rises along a run of hits, so under any weights the envelope rests on the ends of runs.

    `stops` holds, for each class, the start of its detections and then those ends.
    """

    def __init__(self, label: Ints, group: Ints, hit: Bools, ignored: Bools) -> None:
        hits, skipped = np.flatnonzero(hit), np.flatnonzero(ignored)
        last = np.ones(len(hits), bool)
        last[:-1] = (np.diff(hits) > 1) | (np.diff(label[hits]) > 0)
        ends = hits[last]
        first = starts(label[ends])
        labels = label[ends[first]]
        self.stops = np.insert(ends + 1, first, label.searchsorted(labels))
        bounds = pairwise([*(first + np.arange(len(first))).tolist(), len(self.stops)])
        self.classes = [(at, *bound) for at, bound in zip(labels.tolist(), bounds, strict=True)]
        self.hits = Running(group[hits], hits.searchsorted(self.stops))
        self.ignored = Running(group[skipped], skipped.searchsorted(self.stops)) if len(skipped) else None
