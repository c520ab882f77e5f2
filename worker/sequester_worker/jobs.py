"""One function for each kind of job. Each reads what it needs, works with no transaction open, and then writes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from sequester.datasets.pinning import materialized
from sequester.datasets.reading import import_dataset
from sequester.errors import Failure, Outage, Refusal, Unavailable
from sequester.features.challenges.models import Phase, StoredPlan
from sequester.features.challenges.plan import Plan
from sequester.features.challenges.revisions import plans, rescoring, upgrades
from sequester.features.challenges.sources import samples
from sequester.features.challenges.sources import service as sources
from sequester.features.challenges.sources.models import Source
from sequester.features.leaderboards import standings
from sequester.features.submissions import progress, records
from sequester.features.submissions.models import Status, StoredEvidence, Submission
from sequester.features.submissions.pipelines import entrant_of, pipeline_of
from sequester.infra import jobs
from sequester.infra.database import insert_new, lock, transaction
from sequester.plugins.outputs import OutputFacts
from sequester.spec import versions
from sequester.spec.datasets import DatasetSpec
from sequester.values import Dataset
from sequester_worker import background
from sequester_worker.judges.load import device_for, forget, load
from sequester_worker.work import Work


@contextmanager
def _finishing(work: Work, phase_id: int) -> Iterator[tuple[Session, Phase]]:
    """Open the transaction that ends the job. The phase is always locked before the job, to avoid deadlocks."""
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


def _run(work: Work, submission: Submission, plan: Plan, dataset: Dataset, key: str) -> None:
    context, kind = work.context, plan.track.output_kind(submission.built_in)
    result = pipeline_of(plan, context, dataset).run(entrant_of(submission), work.lost)
    blob = None if result.failure else context.store.save(result.outputs)
    facts = kind.facts(result.outputs, dataset.pictures) if blob else OutputFacts()
    run = records.new_run(key, len(dataset.pictures), blob, facts)
    run.sample, run.wrote = key != plan.run_key, result.wrote(facts)
    run.failure, run.detail = result.failure, result.detail
    run.seconds, run.peak_memory = result.seconds, result.peak_memory
    run.device = context.device if plan.track.gpu and submission.image_id else "cpu"
    run.libraries = records.libraries() if submission.built_in else None
    run.log = context.store.save(result.log) if result.log else None
    with _recording(work, submission) as (db, fresh):
        records.add_run(db, fresh, run)


def sample(work: Work, submission_id: int, plan_id: int) -> None:
    submission, plan = _begin(work, submission_id, plan_id, Status.SAMPLING)
    _run(work, submission, plan, samples.sample_of(plan), progress.sample_key(submission, plan))


def run(work: Work, submission_id: int, plan_id: int) -> None:
    submission, plan = _begin(work, submission_id, plan_id, Status.RUNNING)
    _run(work, submission, plan, sources.dataset(plan.dataset.content), plan.run_key)


def judge(work: Work, submission_id: int, plan_id: int) -> None:
    _require_todays_methods(work, submission_id, plan_id)
    submission, plan = _begin(work, submission_id, plan_id, Status.JUDGING)
    with transaction() as db:
        made = progress.made_run(db, submission, plan)
        lacking = progress.lacking_evidence(db, submission, made, plan)
    pipeline, outputs = pipeline_of(plan, work.context), records.outputs(submission, made, plan)
    for name, key in lacking.items():
        blob = work.context.store.save(records.answers(made, plan, name) or pipeline.judge(name, outputs))
        device = device_for(model, work.context.device) if (model := plan.models.get(name or "")) else "cpu"
        with transaction() as db:
            jobs.renew(db, work.lease)
            made_with = {"device": device, "software": records.SOFTWARE, "libraries": records.libraries()}
            insert_new(db, StoredEvidence, [{"key": key, "blob": blob} | made_with])
    with _recording(work, submission):
        pass


def score(work: Work, submission_id: int, plan_id: int) -> None:
    _require_todays_methods(work, submission_id, plan_id)
    with transaction() as db:
        submission, plan = db.get_one(Submission, submission_id), db.get_one(StoredPlan, plan_id).plan
        made, dataset = progress.made_run(db, submission, plan), sources.dataset(plan.dataset.content)
        evidence = records.evidence(db, submission, made, plan)
        wanted = [(each, records.provenance(db, submission, made, each)) for each in plan.scored_as]
        if made.outputs and made.extremes is None:  # format version 1 did not record them
            kind = plan.track.output_kind(submission.built_in)
            made.extremes = kind.facts(records.outputs(submission, made, plan), dataset.pictures).extremes
    if broken := progress.broken_limit(submission, made, plan.track):
        with _recording(work, submission) as (db, fresh):
            if fresh.status != Status.SCORED:
                fresh.charge = None  # the limit was lowered while it ran
            progress.give_up(db, fresh, plan, broken.failure)
        return
    scores = []
    for each, made_by in wanted:
        cells = pipeline_of(each, work.context).score(evidence, each.scored_items(dataset.truth))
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
    """Import a dataset, or load a judge once to see that it works."""
    with transaction() as db:
        source = db.get_one(Source, source_id)
    try:
        work.check_attempts()
        with materialized(sources.spec_of(source), sources.listing(source.files), work.context.store) as spec:
            if isinstance(spec, DatasetSpec):
                facts = sources.dataset_facts(import_dataset(spec, work.context.store, work.reporter(source)))
            else:
                model = load(spec, source.key, work.context.device, work.context.models)
                facts = {"classes": model.classes}
                forget(model)
    except Unavailable:
        raise
    except Refusal as refusal:
        work.finish(source, status="failed", problem=str(refusal))
    else:
        work.finish(source, status="ready", facts=facts)


def give_up(work: Work) -> None:
    """Fail the submission whose job has used all its attempts."""
    arguments = work.lease.arguments
    with transaction() as db:
        phase_id = db.get_one(Submission, arguments["submission_id"]).phase_id
    with _finishing(work, phase_id) as (db, _):
        submission = db.get_one(Submission, arguments["submission_id"])
        progress.give_up(db, submission, db.get_one(StoredPlan, arguments["plan_id"]).plan, Failure.PLATFORM)


JOBS: dict[str, Callable[..., None]] = {
    "prepare": prepare,
    "sample": sample,
    "run": run,
    "judge": judge,
    "score": score,
    "standings": update_standings,
    "rescore": rescore,
    "ratings": publish_ratings,
    "mail": background.send_email,
    "report": background.report,
    "verify": background.verify,
    "unpacking": background.unpack_draft,
    "checking": background.check_draft,
}
# A board is tried for ever, as it must not stay out of date. The other jobs give their own reason when they give up.
SUBMISSION_JOBS = ("sample", "run", "judge", "score")
