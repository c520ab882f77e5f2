"""The files that a draft's paths name. They are blobs by path, so no path ever reaches the server's own disk."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from sqlalchemy.orm import Session

from sequester.features.challenges.revisions.models import Revision
from sequester.features.challenges.sources import service as sources
from sequester.features.challenges.sources.models import Source
from sequester.spec.base import SourceSpec
from sequester.spec.challenge import ChallengeSpec

S = TypeVar("S", bound=SourceSpec)
Tree = dict[str, str]
CURRENT = "current"  # the folder of the files that the challenge has already
SUGGESTED = 300


def placed(spec: ChallengeSpec) -> ChallengeSpec:
    """Return an applied challenge with its paths under CURRENT."""
    kinds = {
        kind: {name: _placed(f"{kind}/{name}", table) for name, table in getattr(spec, kind).items()}
        for kind in ("datasets", "judges")
    }
    return spec.model_copy(update=kinds)


def _placed(folder: str, table: S) -> S:
    names = [path.name for path in table.paths().values()]
    distinct = len(set(names)) == len(names)
    return table.with_paths(lambda key, path: Path(CURRENT, folder, "" if distinct else key, path.name))


def tree(db: Session, base: Revision | None, uploaded: str | None) -> Tree:
    found = sources.listing(uploaded) if uploaded else {}
    if base is None:
        return found
    for name, table in placed(ChallengeSpec.model_validate(base.definition)).sources().items():
        parents = {key: path.parent.as_posix() for key, path in table.paths().items()}
        for portable, blob in sources.listing(db.get_one(Source, base.sources[name]).files).items():
            key, _, rest = portable.partition("/")
            found[f"{parents[key]}/{rest}"] = blob
    return found


def normalized(table: S) -> S:
    return table.with_paths(lambda _, path: Path(posixpath.normpath(path)))


def listing(table: SourceSpec, files: Tree) -> Tree:
    """Return the table's files, as `pinning.local_files` would find them on a disk."""
    return {
        f"{key}/{path.name}{rest}": blob for key, path in table.paths().items() for rest, blob in _under(path, files)
    }


def absent(table: SourceSpec, files: Tree) -> list[str]:
    return [
        f"{key}: there is no file or folder {str(path)!r} among the uploads. Upload it, or name another."
        for key, path in table.paths().items()
        if not any(_under(path, files))
    ]


def _under(path: Path, files: Tree) -> Iterator[tuple[str, str]]:
    """Yield each file under the path, as the rest of its name and its blob."""
    own, below = str(path), f"{path}/"
    return ((name[len(own) :], blob) for name, blob in files.items() if name == own or name.startswith(below))


def tops(files: Mapping[str, str]) -> dict[str, int]:
    return dict(Counter(top for name in sorted(files) if (top := name.partition("/")[0]) != CURRENT))


def suggestions(files: Tree) -> list[str]:
    """Return the folders, and the files of those that hold only a few. Paths nearer the top are preferred."""
    file_counts = Counter(name.rpartition("/")[0] for name in files)
    few = {name for name in files if file_counts[name.rpartition("/")[0]] <= 10}
    folders = {str(each) for folder in file_counts for each in Path(folder, "_").parents} - {"."}
    return sorted(sorted(few | folders, key=lambda name: (name.count("/"), name))[:SUGGESTED])
