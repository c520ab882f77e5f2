"""Turns what the pipeline made into blobs and rows, and back."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sequester.challenges.plan import Plan
from sequester.infra.blobs import store
from sequester.infra.database import insert_new, transaction
from sequester.packing import fingerprint
from sequester.scoring.cells import EVIDENCE, Measured
from sequester.submissions import limits, progress
from sequester.submissions.models import CachedEvidence, Run, Score, StoredEvidence, Submission
from sequester.submissions.schemas import JudgeUsed, Provenance
from sequester.values import Dataset, Detections, Evidence, Outputs

SOFTWARE = version("sequester")
LIBRARIES = "numpy scipy pillow opencv-python-headless scikit-image torch torchvision onnxruntime timm transformers"


@cache
def libraries() -> dict[str, str]:
    """Return the version of each library here that can move a result. The list is fixed, so it hints at no judge."""
    installed = {}
    for name in LIBRARIES.split():
        with suppress(PackageNotFoundError):
            installed[name] = version(name)
    return installed


def new_run(key: str, outputs: Outputs | None, dataset: Dataset, *, sample: bool = False) -> Run:
    run = Run(key=key, sample=sample, items=len(dataset.pictures))
    if outputs is not None:
        run.outputs = run.outputs_hash = store().save(outputs)
        limits.measure(run, outputs, dataset)
    if isinstance(outputs, list):
        same = sum(new.pixels == old.pixels for new, old in zip(outputs, dataset.pictures, strict=True))
        run.outputs_hash, run.unchanged = fingerprint([picture.pixels for picture in outputs]), same / len(outputs)
    return run


def add_run(db: Session, submission: Submission, run: Run) -> None:
    run.submission_id = submission.id
    db.add(run)
    # Two teams that both leave every image untouched have not copied from each other.
    if run.outputs and not run.sample and run.unchanged != 1 and submission.team_id and not submission.twin_id:
        alike = select(Submission.id).join(Run).where(Run.outputs_hash == run.outputs_hash)
        others = alike.where(Submission.phase_id == submission.phase_id, Submission.team_id != submission.team_id)
        submission.twin_id = db.scalar(others.limit(1))


def evidence(db: Session, submission: Submission, run: Run, plan: Plan) -> dict[str | None, Evidence]:
    found: dict[str | None, Evidence] = {}
    for judge, key in progress.evidence_keys(submission, run, plan).items():
        kind = EVIDENCE[plan.judges[judge].spec.task if judge in plan.judges else judge]
        found[judge] = store().load(db.get_one(StoredEvidence, key).blob, kind)
    return found or {None: store().load(run.outputs or "", Detections)}


def provenance(db: Session, submission: Submission, run: Run, plan: Plan) -> Provenance:
    judges = []
    for name, key in progress.evidence_keys(submission, run, plan).items():
        stored, content = db.get_one(StoredEvidence, key), plan.judges[name].key if name in plan.judges else None
        made_with = {"device": stored.device, "software": stored.software, "libraries": stored.libraries}
        judges.append(JudgeUsed.model_validate({"name": name, "content": content} | made_with))
    return Provenance(
        image=submission.image and submission.image.digest,
        device=run.device,
        images=plan.dataset.images,
        truth=plan.dataset.truth,
        judges=judges,
        metrics=plan.track.all_metrics,
        software=SOFTWARE,
        versions=plan.versions,
        libraries=libraries(),
        run_libraries=run.libraries,
    )


def score_of(key: str, cells: list[Measured], unchanged: float | None, made_by: Provenance) -> Score:
    """Curves are kept apart, as a board reads every entry's cells and no curve."""
    return Score(
        key=key,
        cells=[cell.shown() for cell in cells],
        measured=store().save([replace(cell, curves={}) for cell in cells]),
        curves=store().save([replace(cell, resamples=None) for cell in cells]),
        unchanged=unchanged,
        provenance=made_by.model_dump(),
    )


def add_score(db: Session, submission: Submission, score: Score) -> None:
    """Plans that differ only in their secret judges share a public score, so it may be there already."""
    same = {"submission_id": submission.id, "key": score.key}
    db.execute(delete(Score).filter_by(**same).where(Score.failure.is_not(None)))
    if not db.scalar(select(Score.id).filter_by(**same)):
        score.submission_id = submission.id
        db.add(score)


class SharedCache:
    """Evidence by judge and pixels, for all workers. Each call is its own transaction, so a killed job loses little."""

    def get(self, judge_key: str, keys: Sequence[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        with transaction() as db:
            for start in range(0, len(keys), 5000):
                wanted = CachedEvidence.pixels.in_(keys[start : start + 5000])
                rows = db.execute(
                    select(CachedEvidence.pixels, CachedEvidence.data).filter_by(judge=judge_key).where(wanted)
                )
                found.update((row.pixels, row.data) for row in rows)
        return found

    def put(self, judge_key: str, entries: dict[str, bytes]) -> None:
        with transaction() as db:
            insert_new(
                db, CachedEvidence, [{"judge": judge_key, "pixels": k, "data": entries[k]} for k in sorted(entries)]
            )
