"""A track's public sample, and what a submission made of it."""

from collections.abc import Callable

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.errors import NotFound
from sequester.features.challenges.models import Phase
from sequester.features.challenges.sources import release
from sequester.features.challenges.sources.samples import sample_of
from sequester.features.submissions import records, visibility
from sequester.features.submissions.models import Run, Submission
from sequester.features.teams.roles import Caller
from sequester.infra.blobs import store


def inputs(db: Session, caller: Caller, phase: Phase) -> dict[str, str]:
    """Return the blob of each `N.png`, numbered from 0. The frames of a sequence share a folder."""
    if name := phase.plan.track.sample:
        release.require(db, caller, name)
    sample = sample_of(phase.plan)
    items = sample.truth.items
    sequences = [item.sequence for item in items]
    files = {}
    for at, (item, image) in enumerate(zip(items, sample.pictures, strict=True)):
        in_sequence = phase.plan.track.sequences and item.sequence is not None
        files[f"sequence{sequences.index(item.sequence)}/" * in_sequence + f"{at}.png"] = image.blob
    return files


def outputs(db: Session, caller: Caller, submission: Submission) -> Callable[[], dict[str, str]]:
    """Check that the caller may have the outputs. Return the slow work that writes them, and gives each file's blob."""
    latest = select(Run).filter_by(submission_id=submission.id, sample=True).order_by(Run.id.desc()).limit(1)
    if (run := db.scalar(latest)) is None or run.outputs is None:
        raise NotFound(f"Submission {submission.id} has no outputs on the sample. Submit the image with --sample-only.")
    visibility.require_release(db, caller, submission, run)
    plan = submission.phase.plan
    files = plan.track.output_kind().files(records.outputs(submission, run, plan), run.items, store())
    return lambda: {name: store().put(content) for name, content in files}
