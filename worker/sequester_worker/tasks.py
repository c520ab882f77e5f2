"""One function for each kind of job. Each reads what it needs, works with no transaction open, and then writes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import update
from sqlalchemy.orm import Session

from sequester.challenges.models import Phase, StoredPlan
from sequester.challenges.plan import Plan
from sequester.errors import Failure, Outage, Refusal, Unavailable
from sequester.formats.datasets import import_dataset
from sequester.infra import jobs
from sequester.infra.database import insert_new, lock, transaction
from sequester.leaderboards import standings
from sequester.pinning import materialized
from sequester.revisions import plans, rescoring, upgrades
from sequester.sources import samples
from sequester.sources import service as sources
from sequester.sources.models import Source
from sequester.spec import versions
from sequester.spec.datasets import DatasetSpec
from sequester.spec.metrics import RATERS
from sequester.submissions import limits, progress, records
from sequester.submissions.models import Run, Status, StoredEvidence, Submission
from sequester.values import Dataset, Detections, Picture, Ratings
from sequester_worker import drafting, mailing, orders, pipeline
from sequester_worker.judges.load import device_for, forget
from sequester_worker.judges.model import Judge
from sequester_worker.sandbox.run import Container, Result
from sequester_worker.work import Work


@contextmanager
def _finishing(work: Work, phase_id: int) -> Iterator[tuple[Session, Phase]]:
    """The transaction that ends the job. The phase is always locked before the job, so none can deadlock."""
    with transaction() as db:
        lock(db, phase := db.get_one(Phase, phase_id))
        jobs.finish(db, work.lease)
        yield db, phase


@contextmanager
def _recording(work: Work, submission: Submission) -> Iterator[tuple[Session, Submission]]:
    with _finishing(work, submission.phase_id) as (db, _):
        fresh = db.get_one(Submission, submission.id)
        yield db, fresh
        progress.advance(db, fresh)


def _require_todays_methods(work: Work, submission_id: int, plan_id: int) -> None:
    """Keep this worker's results from being stored under the key of another version of a method."""
    with transaction() as db:
        plan = db.get_one(StoredPlan, plan_id).plan
        if ahead := versions.newer(plan.versions, than=versions.of_track(plan.track)):
            raise Outage(f"This worker has an earlier version of: {', '.join(ahead)}. Upgrade it.")
        if not plan.outdated:
            return
        submission = db.get_one(Submission, submission_id)
        lock(db, phase := submission.phase)
        upgrades.upgrade_if_due(db, phase, submission)
        if phase.current.plan.score_key == plan.score_key:
            return
        jobs.finish(db, work.lease)
        if submission.status != Status.SCORED:
            progress.advance(db, submission)
    raise jobs.LeaseLost


def _begin(work: Work, submission_id: int, plan_id: int, status: Status) -> tuple[Submission, Plan]:
    with transaction() as db:
        submission = db.get_one(Submission, submission_id)
        lock(db, submission.phase)
        jobs.renew(db, work.lease)
        progress.move(db, submission, status)
        submission.saw_secret |= status == Status.RUNNING
        db.flush()
        db.refresh(submission, ["image"])
        return submission, db.get_one(StoredPlan, plan_id).plan


def _run(work: Work, submission: Submission, plan: Plan, dataset: Dataset) -> Result:
    entrant = Container(submission.image.image, submission.command) if submission.image else submission.name
    return pipeline.run(entrant, dataset, plan.classes, plan.track, work.bench, work.lost)


def _record_run(work: Work, submission: Submission, plan: Plan, run: Run, result: Result) -> None:
    run.failure, run.seconds, run.peak_memory = result.failure, result.seconds, result.peak_memory
    run.detail = result.detail.replace("\0", "").encode(errors="replace").decode()
    run.device = work.bench.device if plan.track.gpu and submission.image_id else "cpu"
    run.files, run.libraries = result.files, records.libraries() if submission.built_in else None
    run.log = work.bench.store.save(result.log) if result.log else None
    with _recording(work, submission) as (db, fresh):
        records.add_run(db, fresh, run)


def sample(work: Work, submission_id: int, plan_id: int) -> None:
    submission, plan = _begin(work, submission_id, plan_id, Status.SAMPLING)
    dataset = samples.sample_of(plan)
    result = _run(work, submission, plan, dataset)
    made = records.new_run(progress.sample_key(submission, plan), result.outputs, dataset, sample=True)
    _record_run(work, submission, plan, made, result)


def run(work: Work, submission_id: int, plan_id: int) -> None:
    submission, plan = _begin(work, submission_id, plan_id, Status.RUNNING)
    dataset = sources.dataset(plan.dataset.content)
    result = _run(work, submission, plan, dataset)
    _record_run(work, submission, plan, records.new_run(plan.run_key, result.outputs, dataset), result)


def judge(work: Work, submission_id: int, plan_id: int) -> None:
    _require_todays_methods(work, submission_id, plan_id)
    submission, plan = _begin(work, submission_id, plan_id, Status.JUDGING)
    with transaction() as db:
        made = progress.made_run(db, submission, plan)
        lacking = progress.lacking_evidence(db, submission, made, plan)
    store, dataset = work.bench.store, sources.dataset(plan.dataset.content)
    outputs = store.load(made.outputs or "", list[Picture])
    for name, key in lacking.items():
        rated = store.load(plan.ratings, dict[str, Ratings]) if name == RATERS and plan.ratings else {}
        found = rated.get(made.outputs_hash or "")
        blob = store.save(found or pipeline.judge(_judge(work, plan, name), outputs, dataset, plan.track, work.bench))
        device = device_for(plan.judges[name].spec, work.bench.device) if name in plan.judges else "cpu"
        with transaction() as db:
            jobs.renew(db, work.lease)
            made_with = {"device": device, "software": records.SOFTWARE, "libraries": records.libraries()}
            insert_new(db, StoredEvidence, [{"key": key, "blob": blob} | made_with])
    with _recording(work, submission):
        pass


def _judge(work: Work, plan: Plan, name: str) -> Judge | str:
    if name not in plan.judges:
        return name
    pinned = plan.judges[name]
    with materialized(pinned.spec, pinned.files, work.bench.store) as spec:
        return work.bench.load(spec, pinned.key)


def score(work: Work, submission_id: int, plan_id: int) -> None:
    _require_todays_methods(work, submission_id, plan_id)
    with transaction() as db:
        submission, plan = db.get_one(Submission, submission_id), db.get_one(StoredPlan, plan_id).plan
        made, dataset = progress.made_run(db, submission, plan), sources.dataset(plan.dataset.content)
        evidence = records.evidence(db, submission, made, plan)
        wanted = [(each, records.provenance(db, submission, made, each)) for each in plan.scored_as]
        if made.outputs and made.scale is None and made.boxes is None:
            own = evidence.get(None)
            outputs = own if isinstance(own, Detections) else work.bench.store.load(made.outputs, list[Picture])
            limits.measure(made, outputs, dataset)
    if broken := limits.broken_by(submission, made, plan.track):
        with _recording(work, submission) as (db, fresh):
            if fresh.status != Status.SCORED:
                fresh.charge = None  # the limit was lowered while it ran
            progress.give_up(db, fresh, plan, broken.failure)
        return
    truth, scores = dataset.truth, []
    specs = {name: pinned.spec for name, pinned in plan.judges.items()}
    for each, made_by in wanted:
        known = {name: found for name, found in evidence.items() if name is None or name in each.track.all_judges}
        cells = pipeline.score(known, truth, each.track, specs, each.scored_items(truth))
        scores.append(records.score_of(each.score_key, cells, made.unchanged, made_by))
    with _recording(work, submission) as (db, _):
        for scored in scores:
            records.add_score(db, submission, scored)


def update_standings(work: Work, phase_id: int) -> None:
    with transaction() as db:
        if (phase := db.get_one(Phase, phase_id)).plan.outdated or phase.published_id:
            lock(db, phase)
            upgrades.restore_if_due(db, phase)
            upgrades.upgrade_if_due(db, phase)
    with transaction() as db:
        computed = standings.compute(db, db.get_one(Phase, phase_id))
    with _finishing(work, phase_id) as (db, phase):
        standings.publish(db, phase, computed)


def rescore(work: Work, phase_id: int, plan_id: int, after: int) -> None:
    with _finishing(work, phase_id) as (db, phase):
        plans.pin_ratings(db, phase)  # a study may have closed while a revision was being made
        rescoring.next_batch(db, phase, db.get_one(StoredPlan, plan_id), after)


def publish_ratings(work: Work, phase_id: int) -> None:
    with _finishing(work, phase_id) as (db, phase):
        plans.pin_ratings(db, phase)


def prepare(work: Work, source_id: int) -> None:
    """Imports a dataset, or loads a judge once to see that it works."""
    with transaction() as db:
        source = db.get_one(Source, source_id)
    try:
        with materialized(sources.spec_of(source), sources.listing(source.files), work.bench.store) as spec:
            if isinstance(spec, DatasetSpec):
                facts = sources.dataset_facts(import_dataset(spec, work.bench.store, work.reporter(source)))
            else:
                model = work.bench.load(spec, source.key)
                facts = {"classes": model.classes}
                forget(model)
    except Unavailable:
        raise
    except Refusal as refusal:
        _settle(work, source_id, status="failed", problem=str(refusal))
    else:
        _settle(work, source_id, status="ready", facts=facts)


def _settle(work: Work, source_id: int, **values: Any) -> None:
    with transaction() as db:
        jobs.finish(db, work.lease)
        db.execute(update(Source).filter_by(id=source_id).values(**values))


def give_up(work: Work) -> None:
    """Ends a job that has used all its attempts, with a reason for whoever waits for it."""
    arguments = work.lease.arguments
    if "source_id" in arguments:
        problem = "The server failed to prepare it. Its operator will find the cause in the worker's log."
        _settle(work, arguments["source_id"], status="failed", problem=problem)
        return
    with transaction() as db:
        phase_id = db.get_one(Submission, arguments["submission_id"]).phase_id
    with _finishing(work, phase_id) as (db, _):
        submission = db.get_one(Submission, arguments["submission_id"])
        progress.give_up(db, submission, db.get_one(StoredPlan, arguments["plan_id"]).plan, Failure.PLATFORM)


TASKS: dict[str, Callable[..., None]] = {
    "prepare": prepare,
    "sample": sample,
    "run": run,
    "judge": judge,
    "score": score,
    "standings": update_standings,
    "rescore": rescore,
    "ratings": publish_ratings,
    "mail": mailing.send,
    "report": orders.report,
    "verify": orders.verify,
    "unpacking": drafting.unpack,
    "checking": drafting.check,
}
# A board must not stay behind for good, and nobody could be told why. The others give up by themselves.
NEVER_GIVEN_UP = ("standings", "rescore", "ratings", "mail", "report", "verify", "unpacking", "checking")
