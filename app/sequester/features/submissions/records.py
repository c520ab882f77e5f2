"""Turns what the pipeline made into blobs and rows, and back."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from types import GenericAlias
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sequester.features.challenges.plan import Plan
from sequester.features.submissions import progress
from sequester.features.submissions.models import CachedEvidence, Run, Score, StoredEvidence, Submission
from sequester.features.submissions.schemas import JudgeUsed, Provenance
from sequester.infra.blobs import store
from sequester.infra.database import insert_new, transaction
from sequester.plugins.outputs import OutputFacts
from sequester.stats.cells import Measured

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


def new_run(key: str, items: int, blob: str | None, facts: OutputFacts) -> Run:
    recorded = {"unchanged": facts.unchanged, "wrote": facts.counts, "extremes": facts.extremes}
    return Run(key=key, sample=False, items=items, outputs=blob, outputs_hash=facts.hash or blob, **recorded)


def outputs(submission: Submission, run: Run, plan: Plan) -> Any:
    """Load the run's outputs, or give None where they have been removed."""
    return store().load(run.outputs, plan.track.output_kind(submission.built_in).type) if run.outputs else None


def add_run(db: Session, submission: Submission, run: Run) -> None:
    run.submission_id = submission.id
    db.add(run)
    # Two teams that both leave every image untouched have not copied from each other.
    if run.outputs and not run.sample and run.unchanged != 1 and submission.team_id and not submission.twin_id:
        alike = select(Submission.id).join(Run).where(Run.outputs_hash == run.outputs_hash)
        others = alike.where(Submission.phase_id == submission.phase_id, Submission.team_id != submission.team_id)
        submission.twin_id = db.scalar(others.limit(1))


def evidence(db: Session, submission: Submission, run: Run, plan: Plan) -> dict[str | None, Any]:
    blobs = {j: progress.evidence_blob(db, submission, run, plan, j) for j in plan.track.judges_of(submission.built_in)}
    return {judge: store().load(blob, plan.task_of(judge).evidence) for judge, blob in blobs.items() if blob}


def answers(run: Run, plan: Plan, judge: str | None) -> Any:
    """Load what people said of the run, if they are this judge and their study has closed."""
    task = plan.task_of(judge)
    if not (task.by_people and plan.ratings):
        return None
    by_outputs: Any = GenericAlias(dict, (str, task.evidence))
    return store().load(plan.ratings, by_outputs).get(run.outputs_hash)


def provenance(db: Session, submission: Submission, run: Run, plan: Plan) -> Provenance:
    judges = []
    keys = progress.evidence_keys(submission, run, plan)
    for name in filter(None, keys):
        stored = db.get_one(StoredEvidence, keys[name])
        content = plan.judges[name].key if name in plan.judges else None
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
    """Build a score. Its curves are stored separately, as a board reads every entry's cells but no curve."""
    return Score(
        key=key,
        cells=[cell.shown() for cell in cells],
        measured=store().save([replace(cell, curves={}) for cell in cells]),
        curves=store().save([replace(cell, resamples=None) for cell in cells]),
        unchanged=unchanged,
        provenance=made_by.model_dump(),
    )


def add_score(db: Session, submission: Submission, score: Score) -> None:
    """Add the score unless it is there already. Plans that differ only in secret judges share a public score."""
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
