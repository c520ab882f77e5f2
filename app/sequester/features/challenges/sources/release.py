"""What teams may download of a dataset, and the names that its items have there."""

import hmac
import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator

from sqlalchemy.orm import Session

from sequester.datasets.pinning import below_root
from sequester.datasets.used_files import used_files
from sequester.errors import Forbidden, NotFound
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge
from sequester.features.challenges.sources import service as sources
from sequester.features.teams import terms
from sequester.features.teams.roles import Caller
from sequester.infra.blobs import store
from sequester.spec.datasets import DatasetSpec, Release
from sequester.storage.store import CHUNK
from sequester.values import Dataset

FILE_MODE = 0o100644 << 16


def names(challenge: Challenge, dataset: Dataset, release: Release) -> list[str]:
    """Return each item's name in a prediction file. Random names stay the same when labels are corrected."""

    def drawn(name: str) -> str:
        return hmac.digest(challenge.secret.encode(), name.encode(), "sha256")[:10].hex()

    items = dataset.truth.items
    if release != "images":
        return [item.name for item in items]
    return [drawn(i.name) if i.sequence is None else f"{drawn(i.sequence + '/')}/{i.frame:06d}" for i in items]


def offered(db: Session, caller: Caller) -> dict[str, bool]:
    """Return the released datasets, and whether the caller can download each one yet."""
    challenge = challenges.get(db, caller.challenge.slug)
    phases = challenges.phases(db, challenge)
    return {
        name: caller.organizes or {phase.state for phase in phases if phase.spec.dataset == name} != {"upcoming"}
        for name, dataset in challenge.spec.datasets.items()
        if dataset.release != "nothing"
    }


def require(db: Session, caller: Caller, name: str) -> None:
    """Refuse a caller who may not have this dataset yet."""
    ready = offered(db, caller)
    if name not in ready:
        raise NotFound(f"{caller.challenge.slug} releases no dataset named {name!r}.")
    if not ready[name]:
        raise Forbidden(f"{name} is released when its phase opens.")
    terms.require(db, caller)


def files(db: Session, caller: Caller, name: str) -> dict[str, str]:
    """Return the blob of each file in the download."""
    require(db, caller, name)
    challenge, table = caller.challenge, caller.challenge.spec.datasets[name]
    source = sources.get(db, challenge, challenge.sources[f"datasets.{name}"])
    dataset = sources.dataset(source.facts["content"])
    if table.release == "everything":
        return _as_given(table, sources.listing(source.files), dataset)
    renamed = zip(names(challenge, dataset, table.release), dataset.pictures, strict=True)
    return {f"images/{new}.png": image.blob for new, image in renamed}


def _as_given(table: DatasetSpec, listing: dict[str, str], dataset: Dataset) -> dict[str, str]:
    """Lay out a folder for each key, with the file that the key names, or the files that were read from its folder."""
    given = defaultdict[str, dict[str, str]](dict)
    for name, blob in listing.items():
        key, path = below_root(name)
        given[key][path] = blob
    folders = {name.partition("/")[0] for name in listing if name.count("/") > 1}
    return used_files(table, dataset, given, folders)


class _Pipe(io.RawIOBase):
    """It cannot seek, so zipfile never goes back to what has been sent."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.waiting += data
        return len(data)

    def drain(self) -> bytes:
        drained, self.waiting = bytes(self.waiting), bytearray()
        return drained


def zipped(blobs: dict[str, str]) -> Iterator[bytes]:
    """Stream a zip, sorted by name and with no dates.

    It empties `blobs` as it goes, since zipfile keeps a record of its own for each file.
    """
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name in sorted(blobs):
            entry, path = zipfile.ZipInfo(name), store().path(blobs.pop(name))
            entry.file_size, entry.external_attr = path.stat().st_size, FILE_MODE
            with path.open("rb") as source, archive.open(entry, "w") as target:
                while chunk := source.read(CHUNK):
                    target.write(chunk)
                    if len(pipe.waiting) >= CHUNK:
                        yield pipe.drain()
    yield pipe.drain()
