from importlib import resources

import tomlkit
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, Refusal, TooLarge
from sequester.features.challenges import service as challenges
from sequester.features.challenges.drafts import archives, checking, files, text
from sequester.features.challenges.drafts.models import Draft
from sequester.features.challenges.drafts.schemas import MAX_TEXT, DraftView, NewFiles, NewText, Progress, TableEdit
from sequester.features.challenges.revisions import corrections
from sequester.features.challenges.revisions import service as revisions
from sequester.features.challenges.revisions.models import Revision
from sequester.features.challenges.revisions.schemas import NewRevision
from sequester.features.challenges.sources import service as sources
from sequester.features.teams.roles import Caller
from sequester.features.uploads import service as registry
from sequester.infra import jobs, workers
from sequester.infra.database import lock
from sequester.spec import changes
from sequester.spec.challenge import ChallengeSpec
from sequester.storage.packing import fingerprint


def challenge_file(slug: str, revision: Revision | None) -> str:
    return tomlkit.dumps(_tables(revision) or {"slug": slug, "title": slug})


def _tables(revision: Revision | None) -> text.Tables:
    return text.tables_of(files.placed(ChallengeSpec.model_validate(revision.definition))) if revision else {}


def base_of(db: Session, draft: Draft) -> Revision | None:
    return db.get_one(Revision, draft.base_id) if draft.base_id else None


def _stored(db: Session, caller: Caller) -> Draft | None:
    return db.scalar(select(Draft).filter_by(challenge_id=caller.challenge.id, user_id=caller.user.id))


def get(db: Session, caller: Caller) -> Draft:
    """Return the caller's draft. If there is none, or it was applied, return an unsaved copy of the challenge."""
    draft = _stored(db, caller)
    if draft and not (draft.revision_id and db.get_one(Revision, draft.revision_id).status == "applied"):
        return draft
    base = revisions.in_effect(db, caller.challenge)
    start = challenge_file(caller.challenge.slug, base)
    return Draft(challenge_id=caller.challenge.id, user_id=caller.user.id, base_id=base and base.id, text=start)


def _changing(db: Session, caller: Caller) -> Draft:
    lock(db, caller.challenge)
    draft = get(db, caller)
    if draft.task:
        raise Conflict(f"The server is still {draft.task} your draft. Wait for it, or discard the draft.")
    if draft.id is None:
        discard(db, caller)
        db.add(draft)
    draft.problem = draft.checked = draft.revision_id = None
    db.flush()
    return draft


def discard(db: Session, caller: Caller) -> None:
    lock(db, caller.challenge)
    if draft := _stored(db, caller):
        jobs.cancel(db, draft.subject)
        db.delete(draft)
        db.flush()


def _version(draft: Draft) -> str:
    return fingerprint(draft.text, draft.base_id)[:16]


def write(db: Session, caller: Caller, new: NewText) -> None:
    """Replace the draft's text. Text with mistakes is kept too, so that no work is lost."""
    draft = _changing(db, caller)
    if new.version != _version(draft):
        raise Conflict(
            "The challenge or your draft has changed since this text was loaded. "
            "Copy what you wrote, load it again, and put your changes back."
        )
    draft.text = new.text.removeprefix("\ufeff")


def start_from(db: Session, caller: Caller, template: str) -> None:
    kit = resources.files("sequester").joinpath("cli", "kits", f"{template}.toml").read_text("utf-8")
    _changing(db, caller).text = text.edited(kit, ((), {"slug": caller.challenge.slug}))


def edit(db: Session, caller: Caller, change: TableEdit) -> None:
    draft = _changing(db, caller)
    draft.text = text.edited(draft.text, (change.at, change.values), new=change.new)
    if len(draft.text) > MAX_TEXT:
        raise TooLarge(f"challenge.toml may have {MAX_TEXT:,} characters.")


def catch_up(db: Session, caller: Caller) -> None:
    """Bring in the changes that others have applied. Where both changed a key, their value wins."""
    draft = _changing(db, caller)
    base, current = base_of(db, draft), revisions.in_effect(db, caller.challenge)
    if current is None:
        return
    theirs = _tables(current)
    edits = list(text.differences(_tables(base), theirs))
    for name, number in current.sources.items():
        kind, _, own = name.partition(".")
        if base and base.sources.get(name) != number:  # other files, though perhaps under the same paths
            edits.append(((kind, own), theirs[kind][own]))
    draft.text, draft.base_id = text.edited(draft.text, *edits), current.id


def correct_defaults(db: Session, caller: Caller) -> None:
    """Take the earlier defaults out of the draft, and check it, which also reads its datasets with today's reader."""
    stored = corrections.judge_settings(db, challenges.get(db, caller.challenge.slug))
    draft = _changing(db, caller)
    judges = checking.parsed(draft.text, caller.challenge.slug).judges
    edits = [
        (("judges", name), dict.fromkeys(stored[name].keys() & judges[name].at_earlier_default.keys()))
        for name in stored.keys() & judges.keys()
    ]
    draft.text = text.edited(draft.text, *edits)
    _start(db, draft, "checking", {})


def add_files(db: Session, caller: Caller, new: NewFiles) -> None:
    if new.into and (problem := archives.name_problem(new.into)):
        raise Refusal(f"into: {problem}")
    registry.require(db, caller.owner, [new.archive])
    _start(db, _changing(db, caller), "unpacking", new.model_dump())


def check(db: Session, caller: Caller) -> None:
    """Start a job that pins the hub's models, imports the datasets and tries the judges."""
    _start(db, _changing(db, caller), "checking", {})


def _start(db: Session, draft: Draft, task: str, arguments: dict[str, object]) -> None:
    draft.task, draft.done, draft.total = task, 0, 0
    jobs.add(db, task, {"draft_id": draft.id} | arguments, subject=draft.subject, priority=1)


def propose(db: Session, caller: Caller) -> Revision:
    lock(db, caller.challenge)
    draft = get(db, caller)
    if draft.checked is None:
        raise Conflict("The draft has not passed its check since it was last changed. Check it first.")
    revision = revisions.propose(db, caller, NewRevision(**draft.checked))
    draft.revision_id = revision.id
    return revision


def view(db: Session, caller: Caller) -> DraftView:
    draft = get(db, caller)
    base = base_of(db, draft)
    tree = files.tree(db, base, draft.uploaded)
    problems, progress = (draft.problem or "").splitlines(), []
    try:
        problems += checking.problems(checking.parsed(draft.text, caller.challenge.slug), tree, base)
    except Refusal as refusal:
        problems += str(refusal).splitlines()
    if draft.task:
        waiting = jobs.waiting(db, draft.subject)
        stuck = workers.why_stuck(db, waiting[0]) if waiting else None
        progress.append(Progress(what=draft.task.capitalize(), done=draft.done, total=draft.total, stuck=stuck))
    for name, number in draft.checked["sources"].items() if draft.checked else ():
        source = sources.view(db, sources.get(db, caller.challenge, number))
        problems += [f"{name}: {line}" for line in (source.problem or "").splitlines()]
        if source.status == "preparing":
            progress.append(
                Progress(what=f"Preparing {name}", done=source.done, total=source.total, stuck=source.stuck)
            )
    return DraftView(
        text=draft.text,
        version=_version(draft),
        edited=draft.id is not None,
        missed=list(map(str, changes.changes(base.outline if base else {}, revisions.outline(db, caller.challenge)))),
        problems=list(dict.fromkeys(problems)),
        refused=draft.problem is not None,
        uploaded=files.tops(tree),
        paths=files.suggestions(tree),
        progress=progress,
        ready=bool(draft.checked) and not problems and not progress,
    )
