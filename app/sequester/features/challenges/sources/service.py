from dataclasses import asdict
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.datasets.pinning import check_names, portable, source_key
from sequester.datasets.statistics import describe
from sequester.errors import NotFound, Refusal, TooLarge
from sequester.features.challenges.models import Challenge
from sequester.features.challenges.sources.models import Source
from sequester.features.challenges.sources.schemas import NewDataset, NewJudge, SourceView
from sequester.features.teams.roles import Caller
from sequester.features.uploads import service as registry
from sequester.infra import jobs, workers
from sequester.infra.blobs import store
from sequester.infra.database import lock
from sequester.spec.datasets import DatasetSpec, parse_dataset
from sequester.spec.judges import JudgeSpec, parse_judge
from sequester.storage.packing import fingerprint
from sequester.values import Dataset

MAX_LISTING = 128 << 20  # about a million files
AT_A_TIME = 10_000
Listing = dict[str, Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$", max_length=64)]]


def add(db: Session, caller: Caller, new: NewDataset | NewJudge) -> Source:
    """Find or create the source with these settings and files. A job prepares one that is new or has failed."""
    registry.require(db, caller.owner, [new.files])
    dataset.cache_clear()  # it may be about to be replaced, and a revision needs the memory for listings
    files = listing(new.files)
    check_names(new.definition, files)
    blobs = list(files.values())
    for start in range(0, len(blobs), AT_A_TIME):
        registry.require(db, caller.owner, blobs[start : start + AT_A_TIME])
    key = source_key(new.definition, files)
    lock(db, caller.challenge)
    source = db.scalar(select(Source).filter_by(challenge_id=caller.challenge.id, key=key))
    if source is None:
        definition = portable(new.definition).model_dump(mode="json")
        source = Source(
            challenge_id=caller.challenge.id, kind=new.kind, key=key, definition=definition, files=new.files
        )
        db.add(source)
        db.flush()
        caller.record(db, "source.added", source=source.id)
    if source.status != "ready":
        source.status, source.problem = "preparing", None
        jobs.add(db, "prepare", {"source_id": source.id}, subject=f"source:{source.id}", priority=1)
    return source


def listing(blob: str) -> dict[str, str]:
    file = store().path(blob)
    if file.stat().st_size > MAX_LISTING:
        raise TooLarge("A dataset may have about a million files. Split it.")
    try:
        return msgspec.json.decode(file.read_bytes(), type=Listing)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refusal(f"`files` must be the blob of a JSON object that maps paths to blobs: {error}.") from error


def get(db: Session, challenge: Challenge, source_id: int) -> Source:
    source = db.get(Source, source_id)
    if source is None or source.challenge_id != challenge.id:
        raise NotFound(f"{challenge.slug} has no source {source_id}.")
    return source


def view(db: Session, source: Source) -> SourceView:
    waiting = jobs.waiting(db, f"source:{source.id}")
    return SourceView.model_validate(source).model_copy(update={"stuck": waiting and workers.why_stuck(db, waiting[0])})


def spec_of(source: Source) -> DatasetSpec | JudgeSpec:
    return (parse_dataset if source.kind == "datasets" else parse_judge)(source.definition)


def dataset_facts(dataset: Dataset) -> dict[str, Any]:
    """Store and describe the dataset. Images and truth have separate hashes, as a run sees only the images."""
    truth = dataset.truth
    seen = [(item.name, item.sequence, item.frame) for item in truth.items]
    return {
        "content": store().save(dataset),
        "images": fingerprint(seen, [image.pixels for image in dataset.pictures]),
        "truth": truth_hash(dataset),
        "references": _references_hash(dataset),
        "items": len(truth.items),
        "classes": truth.classes,
        "warnings": dataset.warnings,
        "statistics": asdict(describe(truth)),
    }


def truth_hash(dataset: Dataset) -> str:
    return fingerprint(dataset.truth, _references_hash(dataset))


def _references_hash(dataset: Dataset) -> str:
    return fingerprint([image.pixels for image in dataset.references or []])


@lru_cache(maxsize=1)  # about 1 kB an item, and quick to load again
def dataset(content: str) -> Dataset:
    return store().load(content, Dataset)
