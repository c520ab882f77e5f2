"""Holds a finished run to a track's limits, which may have been lowered since it ran."""

import numpy as np

from sequester.errors import Failure, RunFailed
from sequester.spec.tracks import TrackSpec
from sequester.submissions.models import Run, Submission
from sequester.values import Dataset, Detections, Outputs


def measure(run: Run, outputs: Outputs, dataset: Dataset) -> None:
    """Record in the run what the limits apply to, as its outputs may be evicted."""
    if isinstance(outputs, Detections):
        run.boxes, run.most_boxes = len(outputs.item), int(np.bincount(outputs.item).max(initial=0))
        return
    # A side may be rounded up to the next pixel.
    run.scale = max(
        max((new.width - 1) / old.width, (new.height - 1) / old.height)
        for new, old in zip(outputs, dataset.pictures, strict=True)
    )


def broken_by(submission: Submission, run: Run, track: TrackSpec) -> RunFailed | None:
    """Return how the run would fail under these limits, if it would. Built-in baselines have none."""
    if submission.built_in or run.failure:
        return None
    if (run.seconds or 0) > track.time_limit:
        return RunFailed(
            Failure.TIME_LIMIT, f"It ran for {run.seconds:,.1f} s, and time_limit is {track.time_limit:g} s."
        )
    if (run.scale or 0) >= track.max_scale:
        return RunFailed(Failure.BAD_OUTPUT, f"It enlarges images beyond max_scale = {track.max_scale:g}.")
    if (run.most_boxes or 0) > track.max_detections:
        most = f"It has {run.most_boxes:,} boxes in one image, and max_detections is {track.max_detections:,}."
        return RunFailed(Failure.BAD_OUTPUT, most)
    return None
