"""Declares which columns and stored values name blobs. The cleanup removes every other blob.

Each text, JSON or binary column is in `REFERENCES` or in `NO_REFERENCES`. The cleanup stops at one that is in neither.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, get_args, get_type_hints

from pydantic import ValidationError
from sqlalchemy import Boolean, Connection, DateTime, Float, Integer, inspect, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from sequester.containers.image import Image
from sequester.errors import Conflict
from sequester.features.challenges.drafts.models import Draft
from sequester.features.challenges.models import StoredPlan
from sequester.features.challenges.plan import Plan
from sequester.features.challenges.sources import service as sources
from sequester.features.challenges.sources.models import Source
from sequester.features.reports.models import Report
from sequester.features.studies.models import Pair, Study
from sequester.features.submissions.models import Run, Score, StoredEvidence, Submission
from sequester.features.uploads.models import ContainerImage, Holding, PushedManifest, Tag, Upload
from sequester.infra.blobs import store
from sequester.infra.database import snapshot
from sequester.infra.jobs import Job
from sequester.plugins.outputs import JUDGED, OutputKind, output_kinds
from sequester.plugins.tasks import tasks
from sequester.storage.packing import unpack
from sequester.values import Dataset, StoredImage

# A blob, and the function that lists the blobs which it names, if it names any.
Reference = tuple[str, Callable[[str], Iterable[str]] | None]


def _in_listing(blob: str) -> Iterable[str]:
    return sources.listing(blob).values()


def _in_dataset(blob: str) -> Iterable[str]:
    dataset = store().load(blob, Dataset)
    return (image.blob for image in [*dataset.pictures, *(dataset.references or []), *dataset.truth.images])


def _plain(*blobs: str | None) -> list[Reference]:
    return [(blob, None) for blob in blobs if blob]


def _of_plan(body: str) -> list[Reference]:
    plan = Plan.model_validate_json(body)
    files = [blob for judge in plan.judges.values() for blob in judge.files.values()]
    return [
        *_plain(plan.ratings, *files),
        *((each.content, _in_dataset) for each in (plan.dataset, plan.sample) if each),
    ]


REFERENCES: dict[InstrumentedAttribute[Any], Callable[[Any], Iterable[Reference]]] = {
    StoredPlan.body: _of_plan,
    Source.files: lambda blob: [(blob, _in_listing)],
    Source.facts: lambda facts: [(facts["content"], _in_dataset)] if "content" in facts else [],
    Draft.uploaded: lambda blob: [(blob, _in_listing)],
    Job.arguments: lambda arguments: _plain(arguments.get("archive")),
    Run.outputs: _plain,  # `in_outputs` lists what this blob names
    Run.log: _plain,
    StoredEvidence.blob: _plain,
    Score.measured: _plain,
    Score.curves: _plain,
    Study.ratings: _plain,
    Pair.original: _plain,
    Pair.output: _plain,
    Report.blob: _plain,
    Upload.became: lambda blobs: _plain(*blobs),
    Holding.blob: _plain,
    ContainerImage.digest: _plain,
    ContainerImage.manifest: lambda packed: _plain(*unpack(packed, Image).blobs),
    PushedManifest.digest: _plain,
    PushedManifest.blobs: lambda blobs: _plain(*blobs),
    Tag.manifest: _plain,
}

# Some of these hold a hash, as a key or for people to read, but no code opens a blob by it.
NO_REFERENCES = {
    "acceptances": "version",
    "alembic_version": "version_num",
    "announcements": "title body",
    "bases": "name",
    "boards": "rows rows_with rows_without",
    "challenges": "slug definition sources secret",
    "commitments": "salt statement",
    "drafts": "text task problem checked",
    "events": "action details",
    "evidence": "key device software libraries",
    "evidence_cache": "judge pixels data",
    "holdings": "owner",
    "images": "owner",
    "installation": "name",
    "jobs": "kind key subject queue worker",
    "letters": "recipient subject text link",
    "links": "purpose hash email",
    "manifests": "owner media_type",
    "orphans": "blob",
    "phases": "track name definition",
    "raters": "name screened",
    "reports": "images left_out status problem",
    "revisions": "outline definition sources status changes consequences warnings undoes",
    "runs": "key outputs_hash wrote extremes libraries failure detail device",
    "sanctions": "kind reason",
    "scores": "key failure cells provenance",
    "sessions": "hash",
    "sittings": "token assignment code",
    "sources": "kind key definition status problem",
    "studies": "run_key definition frozen link_key",
    "study_pairs": "item_name outputs_hash",
    "submissions": "name external_data description command idempotency_key status failure cancelled_because charge",
    "tags": "owner name",
    "teams": "name folded_name tracks affiliation contact status reason",
    "tokens": "hash name",
    "uploads": "name owner resume_key",
    "users": "email name password_hash",
    "verifications": "findings status problem",
    "workers": "name queues device hardware no_engine paused",
}


def needed(stored: Container[str]) -> set[str]:
    """Return the blobs that the records need. Raise if any reference cannot be read.

    Only blobs in `stored` are opened. Any other is lost, or is so new that the grace period protects what it names.
    """
    references: set[Reference] = set()
    with snapshot() as connection:
        _require_declared(connection)
        kinds = kinds_of_outputs(db := Session(connection))
        for column, read in REFERENCES.items():
            for value in db.scalars(select(column).where(column.is_not(None)).execution_options(yield_per=200)):
                references.update(read(value))
    found = {blob for blob, _ in references}
    for blob, read_blob in references:
        if read_blob and blob in stored:
            found.update(read_blob(blob))
    for blob, kind in set(kinds.values()):
        if blob in stored:
            found.update(in_outputs(blob, kind))
    return found


def kinds_of_outputs(db: Session) -> dict[int, tuple[str, str]]:
    """Return the blob and the kind of each run's outputs, by the run's id.

    A phase may have changed its kind since the run, so the kind comes from the stored plan that gives the run's key.
    """
    submitted = Submission.built_in, Submission.image_id, Submission.command
    runs = db.execute(select(Run.id, Run.key, Run.outputs, *submitted).join(Submission).where(Run.outputs.is_not(None)))
    found, samples, by_key = {}, {}, {}
    rows = runs.all()  # before the plans, so that each run's plan is among them
    for number, body in db.execute(select(StoredPlan.id, StoredPlan.body)):
        try:
            plan = Plan.model_validate_json(body)
        except ValidationError as error:
            raise _stop(f"Stored plan {number} cannot be read. Install the plugins that it uses. {error}") from error
        by_key[plan.run_key], samples[plan.sample_key()] = plan.track.outputs, plan
    for run in rows:
        sampled = (each for each in samples.values() if each.sample_key(run.image_id, run.command) == run.key)
        kind = JUDGED if run.built_in else by_key.get(run.key) or next((each.track.outputs for each in sampled), None)
        if kind is None:
            raise _stop(f"Run {run.id} belongs to no stored plan, so its kind of output is unknown.")
        found[run.id] = run.outputs, kind
    return found


def in_outputs(blob: str, kind_name: str) -> Iterable[str]:
    """Return the blobs that a run's outputs name. Outputs can be large, so those of a kind with none are not read."""
    kind = output_kinds()[kind_name]
    return () if kind.blobs is OutputKind.blobs else kind.blobs(store().load(blob, kind.type))


def _require_declared(connection: Connection) -> None:
    declared = {f"{column.table.name}.{column.name}" for column in REFERENCES}
    declared |= {f"{table}.{name}" for table, names in NO_REFERENCES.items() for name in names.split()}
    if unknown := sorted(set(text_columns(connection)) - declared):
        raise _stop(
            f"This version does not know whether these columns name blobs: {', '.join(unknown)}. "
            "Run `sequester migrate`, upgrade Sequester, or move tables of your own to another database."
        )
    for kind in output_kinds().values():
        if kind.blobs is OutputKind.blobs and image_fields(kind.type):
            raise _stop(f"The output kind {kind.name} stores images, and has no `blobs` that lists them. Add it.")
    for task in tasks().values():
        if image_fields(task.evidence):
            raise _stop(f"The evidence of the task {task.name} holds a StoredImage. Evidence must name no blob.")


def text_columns(connection: Connection) -> Iterator[str]:
    """Yield TABLE.COLUMN for each column of the database that could hold a hash."""
    for (_, table), columns in inspect(connection).get_multi_columns().items():
        for column in columns:
            if not isinstance(column["type"], Boolean | DateTime | Float | Integer):
                yield f"{table}.{column['name']}"


def image_fields(kind: Any, inside: tuple[Any, ...] = ()) -> list[str]:
    """Return the path to each `StoredImage` in a stored type, such as ".truth.labels.images"."""
    if kind is StoredImage:
        return [""]
    if kind in inside:
        return []
    parts = [("", each) for each in get_args(kind)]
    if isinstance(kind, type):
        parts += [(f".{name}", each) for name, each in get_type_hints(kind).items()]
    return [name + rest for name, each in parts for rest in image_fields(each, (*inside, kind))]


def _stop(reason: str) -> Conflict:
    return Conflict(f"No blob was removed. {reason}")
