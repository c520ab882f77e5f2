"""The slow work on a draft: unpacking an upload, and turning its tables into sources.

A job does the work with no transaction open. It then calls the `Save` that it got back, with the challenge locked.
"""

from collections.abc import Callable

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
from sequester.infra.blobs import store
from sequester.infra.database import transaction
from sequester.infra.settings import settings
from sequester.spec.datasets import DatasetSpec
from sequester.spec.judges import JudgeSpec

Save = Callable[[Session, Caller, Draft], None]


def finish(db: Session, draft_id: int, archive: str | None, save: Save) -> None:
    """Store the job's result, and let the organizer edit the draft again. Call it with the challenge locked."""
    draft = db.get_one(Draft, draft_id)
    draft.task = None
    caller = Caller(db.get_one(Challenge, draft.challenge_id), db.get_one(User, draft.user_id), organizes=True)
    if archive:
        storage.release(db, caller.owner, [archive])
    save(db, caller, draft)


def refused(refusal: Refusal) -> Save:
    """Keep the reason in the draft, for the organizer to read."""

    def save(_db: Session, _caller: Caller, fresh: Draft) -> None:
        fresh.problem = str(refusal)

    return save


def unpack(draft: Draft, archive: str, into: str | None, progress: Callable[[int, int], None]) -> Save:
    """Add an upload's files. Each top folder replaces the earlier one, so that corrected labels leave no old file."""
    with archives.opened(store().path(archive)) as members:
        archives.check(members, settings().max_upload)
        storage.require_disk(sum(member.size for member in members))
        blobs = archives.stored(members, store(), progress)
    sizes = {blobs[member.name]: member.size for member in members}
    new = archives.arranged(blobs, into)
    if any(name.partition("/")[0] == files.CURRENT for name in new):
        raise Refusal(f"{files.CURRENT!r} names the files that the challenge has already. Rename your folder.")
    text = _text(new.pop("challenge.toml")) if "challenge.toml" in new else draft.text
    earlier, replaced = sources.listing(draft.uploaded) if draft.uploaded else {}, files.tops(new)
    kept = {name: blob for name, blob in earlier.items() if name.partition("/")[0] not in replaced}
    uploaded = _put_listing(kept | new, sizes)

    def save(db: Session, caller: Caller, fresh: Draft) -> None:
        registry.hold(db, caller.owner, sizes)
        fresh.text, fresh.uploaded = text, uploaded

    return save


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


def check(draft: Draft) -> Save:
    """Check the draft's text and paths, and add a source for each of its datasets and judges."""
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

    def save(db: Session, caller: Caller, fresh: Draft) -> None:
        registry.hold(db, caller.owner, sizes)
        ids = {name: sources.add(db, caller, new).id for name, new in wanted.items()}
        judges = {name: wanted[f"judges.{name}"].definition for name in spec.judges if f"judges.{name}" in wanted}
        definition = spec.model_copy(update={"judges": judges}).with_sources(portable).model_dump(mode="json")
        fresh.checked = {"definition": definition, "sources": ids, "base": draft.base_id or 0}
        fresh.problem = "\n".join(problems) or None

    return save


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
