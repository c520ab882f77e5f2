"""The jobs of a draft: unpacking an upload, and turning its tables into sources."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from sqlalchemy.orm import Session

from sequester.datasets.hub import pinned
from sequester.datasets.pinning import portable
from sequester.errors import Problems, Refusal
from sequester.features.accounts.models import User
from sequester.features.challenges.drafts import archives, checking, files
from sequester.features.challenges.drafts import service as drafts
from sequester.features.challenges.drafts.models import Draft
from sequester.features.challenges.drafts.schemas import MAX_TEXT
from sequester.features.challenges.models import Challenge
from sequester.features.challenges.sources import service as sources
from sequester.features.challenges.sources.schemas import NewDataset, NewJudge
from sequester.features.teams.roles import Caller
from sequester.features.uploads import service as registry
from sequester.features.uploads import storage
from sequester.infra import jobs
from sequester.infra.blobs import store
from sequester.infra.database import lock, transaction
from sequester.infra.settings import settings
from sequester.spec.datasets import DatasetSpec
from sequester.spec.judges import JudgeSpec
from sequester_worker.work import Work


@contextmanager
def _working(work: Work, draft_id: int) -> Iterator[Draft]:
    """A refusal ends the job, and is kept for the organizer to read."""
    with transaction() as db:
        jobs.renew(db, work.lease)
        draft = db.get_one(Draft, draft_id)
    try:
        yield draft
    except Refusal as refusal:
        with _finishing(work, draft) as (_, _, fresh):
            fresh.problem = str(refusal)


def _check_attempts(work: Work) -> None:
    if work.exhausted:
        raise Refusal("The server failed. Its operator will find the cause in the worker's log.")


@contextmanager
def _finishing(work: Work, draft: Draft) -> Iterator[tuple[Session, Caller, Draft]]:
    with transaction() as db:
        lock(db, challenge := db.get_one(Challenge, draft.challenge_id))
        jobs.finish(db, work.lease)
        fresh = db.get_one(Draft, draft.id)
        fresh.task = None
        caller = Caller(challenge, db.get_one(User, draft.user_id), organizes=True)
        if archive := work.lease.arguments.get("archive"):
            storage.release(db, caller.owner, [archive])
        yield db, caller, fresh


def unpack(work: Work, draft_id: int, archive: str, into: str | None) -> None:
    """Each top name of the upload replaces that of an earlier one, so that corrected labels leave no old file."""
    with _working(work, draft_id) as draft:
        _check_attempts(work)
        with archives.opened(store().path(archive)) as members:
            archives.check(members, settings().max_upload)
            storage.require_disk(sum(member.size for member in members))
            blobs = archives.stored(members, store(), work.reporter(draft))
        sizes = {blobs[member.name]: member.size for member in members}
        new = archives.arranged(blobs, into)
        if any(name.partition("/")[0] == files.CURRENT for name in new):
            raise Refusal(f"{files.CURRENT!r} names the files that the challenge has already. Rename your folder.")
        text = _text(new.pop("challenge.toml")) if "challenge.toml" in new else draft.text
        earlier, replaced = sources.listing(draft.uploaded) if draft.uploaded else {}, files.tops(new)
        kept = {name: blob for name, blob in earlier.items() if name.partition("/")[0] not in replaced}
        uploaded = _put_listing(kept | new, sizes)
        with _finishing(work, draft) as (db, caller, fresh):
            registry.hold(db, caller.owner, sizes)
            fresh.text, fresh.uploaded = text, uploaded


def _text(blob: str) -> str:
    file = store().path(blob)
    try:
        if file.stat().st_size <= MAX_TEXT and "\0" not in (text := file.read_text("utf-8-sig")):
            return text
    except UnicodeDecodeError:
        pass
    raise Refusal(f"challenge.toml must be text in UTF-8, of up to {MAX_TEXT:,} bytes.")


def _put_listing(listing: files.Tree, sizes: dict[str, int]) -> str:
    blob = store().put(content := msgspec.json.encode(listing, order="sorted"))
    sizes[blob] = len(content)
    return blob


def check(work: Work, draft_id: int) -> None:
    with _working(work, draft_id) as draft:
        _check_attempts(work)
        with transaction() as db:
            base, slug = drafts.base_of(db, draft), db.get_one(Challenge, draft.challenge_id).slug
            tree = files.tree(db, base, draft.uploaded)
        spec = checking.parsed(draft.text, slug)
        if problems := checking.problems(spec, tree, base):
            raise Problems(problems)
        sizes: dict[str, int] = {}
        wanted = {}
        for name, table in spec.sources().items():
            try:
                wanted[name] = _source(table, files.listing(table, tree), sizes)
            except Refusal as refusal:
                problems.append(f"{name}: {refusal}")
        with _finishing(work, draft) as (db, caller, fresh):
            registry.hold(db, caller.owner, sizes)
            ids = {name: sources.add(db, caller, new).id for name, new in wanted.items()}
            judges = {name: wanted[f"judges.{name}"].definition for name in spec.judges if f"judges.{name}" in wanted}
            definition = spec.model_copy(update={"judges": judges}).with_sources(portable).model_dump(mode="json")
            fresh.checked = {"definition": definition, "sources": ids, "base": draft.base_id or 0}
            fresh.problem = "\n".join(problems) or None


def _source(table: DatasetSpec | JudgeSpec, listing: files.Tree, sizes: dict[str, int]) -> NewDataset | NewJudge:
    if isinstance(table, DatasetSpec):
        return NewDataset(kind="datasets", definition=portable(table), files=_put_listing(listing, sizes))
    whole = pinned(table)
    for key in whole.paths().keys() - table.paths().keys():
        fetched = whole.paths()[key]
        with fetched.open("rb") as file:
            listing[f"{key}/{fetched.name}"] = blob = store().put(file)
        sizes[blob] = fetched.stat().st_size
    return NewJudge(kind="judges", definition=portable(whole), files=_put_listing(listing, sizes))
