"""Makes a submission's evidence again, with no export and no cache, and compares its score with the result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.features.challenges.plan import Plan
from sequester.features.leaderboards.models import Board
from sequester.features.leaderboards.rows import rows_of
from sequester.features.leaderboards.what_if import rank_changes
from sequester.features.submissions import progress, records
from sequester.features.submissions.models import Run, Score, Submission
from sequester.features.submissions.pipelines import entrant_of, pipeline_of
from sequester.features.submissions.verification import comparison
from sequester.features.submissions.verification import service as verifications
from sequester.features.submissions.verification.models import Verification
from sequester.features.submissions.verification.schemas import Findings, RankChange, Rerun
from sequester.infra.database import transaction
from sequester.stats.published import Key
from sequester.storage.packing import pack
from sequester_worker.judges.examine import MemoryCache
from sequester_worker.pipeline import ByJudge, Pipeline, WorkerContext
from sequester_worker.sandbox.run import Result


@dataclass(frozen=True)
class _Stored:
    plan: Plan
    cells: comparison.Values
    board: comparison.Values  # empty unless it is its algorithm's entry


def verify(verification: Verification, context: WorkerContext, stop: Callable[[], bool]) -> Findings:
    with transaction() as db:
        submission = db.get_one(Submission, verification.submission_id)
        verifications.score_to_check(db, submission, rerun=verification.rerun)
        plan, entrant = submission.phase.plan, entrant_of(submission)
        run = progress.made_run(db, submission, plan)
        stored_evidence = records.evidence(db, submission, run, plan)
        scores = [_stored(db, submission, public) for public in ((False, True) if plan.split else (False,))]
    plain = pipeline_of(plan, replace(context, cache=MemoryCache()), plain=True)
    outputs, rerun = records.outputs(submission, run, plan), None
    if verification.rerun:
        result = plain.run(entrant, stop)
        outputs, rerun = result.outputs, _compare_runs(submission, run, outputs, result, plain)
    if outputs is None:
        return Findings(agrees=False, device=context.device, cells=[], rerun=rerun)

    blobs = plan.track.output_kind(submission.built_in).blobs(outputs)
    context.store.fetch([*blobs, *(image.blob for image in plain.dataset.references or [])])
    evidence = {  # what people answered cannot be made again
        name: stored_evidence[name] if plan.task_of(name).by_people else plain.judge(name, outputs)
        for name in plan.track.judges_of(submission.built_in)
    }
    same = None in evidence and pack(evidence[None]) == pack(stored_evidence[None])  # then it is scored only once
    cells, ranks = [], []
    for stored in scores:
        before = _cells(stored_evidence, stored.plan, context)
        fresh = before if same else _cells(evidence, stored.plan, context)
        for key in {**stored.cells, **fresh}:
            exact = key[0] not in plan.models and (rerun is None or rerun.identical)
            found = before.get(key), fresh.get(key)
            cell = comparison.check(key, stored.cells, stored.board, *found, exact=exact, decimals=plan.track.decimals)
            cell.part = stored.plan.part
            cells.append(cell)
        ranks += _rank_changes(verification, stored.plan, {key: cell.value for key, cell in fresh.items()})
    agrees = not (ranks or any(cell.fault for cell in cells))
    return Findings(agrees=agrees, device=context.device, cells=cells, rerun=rerun, ranks=ranks)


def _rank_changes(verification: Verification, plan: Plan, values: comparison.Values) -> list[RankChange]:
    """Return the ranks that these values would change. Even a difference within the tolerance can decide one."""
    with transaction() as db:
        submission = db.get_one(Submission, verification.submission_id)
        return [
            RankChange(team=team, stored=before, recomputed=after, part=plan.part, outside_data=side)
            for side, team, before, after in rank_changes(db, submission.phase, plan, submission.id, values)
        ]


def _stored(db: Session, submission: Submission, public: bool) -> _Stored:
    phase = submission.phase
    plan = phase.plan.public if public else phase.plan
    cells = db.scalar(select(Score.cells).filter_by(submission_id=submission.id, key=plan.score_key)) or []
    rows = rows_of(db.get(Board, (phase.current_id, public)))
    shown = [cell for row in rows if row.submission == submission.id for cell in row.cells]
    return _Stored(
        plan,
        cells={(cell["judge"], cell["collection"], cell["metric"]): cell["value"] for cell in cells},
        board={(cell.judge, cell.collection, cell.metric): cell.value for cell in shown},
    )


def _compare_runs(submission: Submission, run: Run, before: Any, again: Result, pipeline: Pipeline) -> Rerun:
    """Say which items differ. Where the first outputs have been removed, only their hash is left."""
    kind, dataset = pipeline.track.output_kind(submission.built_in), pipeline.dataset
    differing, identical, items = None, False, dataset.truth.items
    if again.outputs is not None and before is not None:
        rows = zip(items, kind.by_item(before, len(items)), kind.by_item(again.outputs, len(items)), strict=True)
        identical = not (differing := [item.name for item, one, other in rows if one != other])
    elif again.outputs is not None:
        identical = kind.facts(again.outputs, dataset.pictures).hash == run.outputs_hash
    return Rerun(failure=again.failure, items=len(items), identical=identical, differing=differing)


def _cells(evidence: ByJudge, plan: Plan, context: WorkerContext) -> dict[Key, comparison.Recomputed]:
    pipeline = pipeline_of(plan, context)
    only = plan.scored_items(truth := pipeline.dataset.truth)
    own = {(cell.judge, cell.collection, cell.metric): cell.value for cell in pipeline.score(evidence, only)}
    return comparison.recompute(pipeline.renamed(evidence), truth, own, only)
