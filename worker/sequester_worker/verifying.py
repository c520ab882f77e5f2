"""Makes a submission's evidence afresh, with no export and no cache, and holds its score against it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.challenges.plan import Plan
from sequester.formats.pictures import decode
from sequester.infra.database import transaction
from sequester.leaderboards.models import Board
from sequester.leaderboards.rows import rows_of
from sequester.leaderboards.what_if import rank_changes
from sequester.pinning import materialized
from sequester.scoring.classes import renamed
from sequester.scoring.fidelity import compare
from sequester.scoring.published import Key
from sequester.sources import service as sources
from sequester.spec.metrics import CHARTS, REFERENCE
from sequester.submissions import progress, records
from sequester.submissions.models import Run, Score, Submission
from sequester.values import Dataset, Detections, Evidence, ItemValues, Outputs, Picture, Truth
from sequester.verification import comparison, reference
from sequester.verification import service as verifications
from sequester.verification.models import Verification
from sequester.verification.schemas import Findings, RankChange, Rerun
from sequester_worker import pipeline
from sequester_worker.judges.examine import MemoryCache
from sequester_worker.judges.load import forget, load
from sequester_worker.sandbox.run import Container

ByJudge = Mapping[str | None, Evidence]


@dataclass(frozen=True)
class _Stored:
    plan: Plan
    cells: comparison.Values
    board: comparison.Values  # empty unless it is its algorithm's entry


@dataclass(frozen=True)
class _Claim:
    """What the server has on record."""

    plan: Plan
    entrant: Container | str
    run: Run
    outputs: Outputs | None  # none once evicted
    evidence: ByJudge
    scores: list[_Stored]


def verify(verification: Verification, bench: pipeline.Bench, stop: Callable[[], bool]) -> Findings:
    with transaction() as db:
        claim = _claim(db, verification, bench)
    plan, outputs, rerun = claim.plan, claim.outputs, None
    dataset = sources.dataset(plan.dataset.content)
    if verification.rerun:
        outputs, rerun = _run_again(claim, dataset, bench, stop)
    if outputs is None:
        return Findings(agrees=False, device=bench.device, cells=[], rerun=rerun)

    evidence = _plain_evidence(claim, outputs, dataset, bench)
    cells, ranks = [], []
    for stored in claim.scores:
        before = _cells(claim.evidence, dataset.truth, stored.plan)
        fresh = before if evidence is claim.evidence else _cells(evidence, dataset.truth, stored.plan)
        for key in {**stored.cells, **fresh}:
            exact = key[0] not in plan.track.model_judges and (rerun is None or rerun.identical)
            found = before.get(key), fresh.get(key)
            cell = comparison.check(key, stored.cells, stored.board, *found, exact=exact, decimals=plan.track.decimals)
            cell.part = stored.plan.part
            cells.append(cell)
        ranks += _rank_changes(verification, stored.plan, {key: cell.value for key, cell in fresh.items()})
    agrees = not (ranks or any(cell.fault for cell in cells))
    return Findings(agrees=agrees, device=bench.device, cells=cells, rerun=rerun, ranks=ranks)


def _rank_changes(verification: Verification, plan: Plan, values: comparison.Values) -> list[RankChange]:
    """A difference within the tolerance can still be wider than a win."""
    with transaction() as db:
        submission = db.get_one(Submission, verification.submission_id)
        return [
            RankChange(team=team, stored=before, recomputed=after, part=plan.part, outside_data=side)
            for side, team, before, after in rank_changes(db, submission.phase, plan, submission.id, values)
        ]


def _claim(db: Session, verification: Verification, bench: pipeline.Bench) -> _Claim:
    submission = db.get_one(Submission, verification.submission_id)
    plan, image = submission.phase.plan, submission.image
    verifications.score_to_check(db, submission, rerun=verification.rerun)
    run = progress.made_run(db, submission, plan)
    judged = plan.track.outputs == "images" or submission.built_in
    outputs: Outputs | None = None
    if run.outputs:
        outputs = bench.store.load(run.outputs, list[Picture]) if judged else bench.store.load(run.outputs, Detections)
    evidence = records.evidence(db, submission, run, plan) if judged else {None: outputs}
    return _Claim(
        plan=plan,
        entrant=Container(image.image, submission.command) if image else submission.name,
        run=run,
        outputs=outputs,
        evidence={judge: found for judge, found in evidence.items() if found and not isinstance(found, list)},
        scores=[_stored(db, submission, public) for public in ((False, True) if plan.split else (False,))],
    )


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


def _run_again(
    claim: _Claim, dataset: Dataset, bench: pipeline.Bench, stop: Callable[[], bool]
) -> tuple[Outputs | None, Rerun]:
    result = pipeline.run(claim.entrant, dataset, claim.plan.classes, claim.plan.track, bench, stop)
    differing = None
    if result.outputs is not None and claim.outputs is not None:
        differing = comparison.differing_items(claim.outputs, result.outputs, dataset.truth)
        identical = not differing
    else:
        identical = records.new_run("", result.outputs, dataset).outputs_hash == claim.run.outputs_hash
    items = len(dataset.pictures)
    return result.outputs, Rerun(failure=result.failure, items=items, identical=identical, differing=differing)


def _plain_evidence(claim: _Claim, outputs: Outputs, dataset: Dataset, bench: pipeline.Bench) -> ByJudge:
    """What people answered cannot be made again, and stays as it is stored."""
    if isinstance(outputs, Detections):
        return claim.evidence if outputs is claim.outputs else {None: outputs}
    bench.store.fetch(picture.blob for picture in [*outputs, *(dataset.references or [])])
    track, evidence = claim.plan.track, dict(claim.evidence)
    for name in track.model_judges:
        pinned = claim.plan.judges[name]
        with materialized(pinned.spec, pinned.files, bench.store) as spec:
            model = load(spec, pinned.key, bench.device, bench.models, plain=True)
        forget(model)  # or it would push out a judge that the next submission needs
        evidence[name] = pipeline.judge(model, outputs, dataset, track, replace(bench, cache=MemoryCache()))
    if CHARTS in track.all_judges:
        evidence[CHARTS] = pipeline.judge(CHARTS, outputs, dataset, track, bench)
    if metrics := track.metrics_for("reference"):
        table = []
        for pictures in zip(outputs, dataset.references or [], strict=True):
            output, clean = (decode(bench.store.path(picture.blob)) for picture in pictures)
            plain = reference.FIDELITY
            table.append([plain[m](output, clean) if m in plain else compare(output, clean, m) for m in metrics])
        evidence[REFERENCE] = ItemValues(dict(zip(metrics, np.array(table).T, strict=True)))
    return evidence


def _cells(evidence: ByJudge, truth: Truth, plan: Plan) -> dict[Key, comparison.Recomputed]:
    judges = {name: pinned.spec for name, pinned in plan.judges.items()}
    evidence = {name: found for name, found in evidence.items() if name is None or name in plan.track.all_judges}
    only = plan.scored_items(truth)
    own = {
        (c.judge, c.collection, c.metric): c.value for c in pipeline.score(evidence, truth, plan.track, judges, only)
    }
    labelled = {
        name: renamed(found, judges[name].aliases if name else {}, truth.classes)
        for name, found in evidence.items()
        if isinstance(found, Detections)
    }
    return comparison.recompute({**evidence, **labelled}, truth, own, only)
