"""A revision's changes in words, with the number of files that differ."""

from collections.abc import Iterator

from sqlalchemy.orm import Session

from sequester.datasets.pinning import below_root
from sequester.features.challenges.revisions.models import Revision
from sequester.features.challenges.revisions.plans import Sources
from sequester.features.challenges.sources import service as sources
from sequester.features.challenges.sources.models import Source
from sequester.spec.changes import Change


def worded(db: Session, change: Change, current: Revision | None, ready: Sources) -> str:
    if not (current and change.files and change.before and change.after):
        return str(change)
    name, key = change.files
    old, new = _under(key, db.get_one(Source, current.sources[name])), _under(key, ready[name])
    counts = {
        "changed": sum(old.get(path, blob) != blob for path, blob in new.items()),
        "added": len(new.keys() - old.keys()),
        "removed": len(old.keys() - new.keys()),
    }
    said = [f"{count:,} {'file' if count == 1 else 'files'} {what}" for what, count in counts.items() if count]
    return f"{change}: {', '.join(said) or 'only the name is new'}"


def regrouped(db: Session, current: Revision | None, ready: Sources) -> Iterator[str]:
    """Name the datasets whose images are the same, and are put in other groups."""
    for name, number in current.sources.items() if current else ():
        old, new = db.get_one(Source, number), ready.get(name)
        if new and old.kind == "datasets" and old.facts["images"] == new.facts["images"]:
            before, after = (each.facts["statistics"]["groups"] for each in (old, new))
            if before != after:
                yield f"change the number of groups of {name} from {before:,} to {after:,}"


def _under(key: str, source: Source) -> dict[str, str]:
    """Return the files of one key by path. A single file counts as the same file under any name."""
    own = {name: blob for name, blob in sources.listing(source.files).items() if name.startswith(f"{key}/")}
    return {below_root(name)[1] if name.count("/") > 1 else "": blob for name, blob in own.items()}
