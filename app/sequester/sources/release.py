"""What teams may download of a dataset, and the names that its items have there."""

import hmac
import io
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from sqlalchemy.orm import Session

from sequester.challenges import service as challenges
from sequester.challenges.models import Challenge
from sequester.errors import Forbidden, NotFound
from sequester.infra.blobs import store
from sequester.sources import service as sources
from sequester.spec.datasets import Release
from sequester.store import CHUNK
from sequester.teams import terms
from sequester.teams.roles import Viewer
from sequester.values import Dataset


def names(challenge: Challenge, dataset: Dataset, release: Release) -> list[str]:
    """The names by which a prediction file knows the items. Random ones stay the same when labels are corrected."""

    def drawn(name: str) -> str:
        return hmac.digest(challenge.secret.encode(), name.encode(), "sha256")[:10].hex()

    items = dataset.truth.items
    if release != "images":
        return [item.name for item in items]
    return [drawn(i.name) if i.sequence is None else f"{drawn(i.sequence + '/')}/{i.frame:06d}" for i in items]


def offered(db: Session, viewer: Viewer) -> dict[str, bool]:
    """The datasets that are released, and whether each can be had yet."""
    challenge = challenges.get(db, viewer.challenge.slug)
    phases = challenges.phases(db, challenge)
    return {
        name: viewer.organizes or {phase.state for phase in phases if phase.spec.dataset == name} != {"upcoming"}
        for name, dataset in challenge.spec.datasets.items()
        if dataset.release != "nothing"
    }


def files(db: Session, viewer: Viewer, name: str) -> dict[str, str]:
    """The blob of each file in the download."""
    challenge, ready = viewer.challenge, offered(db, viewer)
    if name not in ready:
        raise NotFound(f"{challenge.slug} releases no dataset named {name!r}.")
    if not ready[name]:
        raise Forbidden(f"{name} is released when its phase opens.")
    release = challenge.spec.datasets[name].release
    terms.require(db, viewer)
    source = sources.get(db, challenge, challenge.sources[f"datasets.{name}"])
    dataset = sources.dataset(source.facts["content"])
    if release == "everything":
        return _without_strays(sources.listing(source.files), dataset)
    renamed = zip(names(challenge, dataset, release), dataset.pictures, strict=True)
    return {f"images/{new}.png": picture.blob for new, picture in renamed}


def _without_strays(listing: dict[str, str], dataset: Dataset) -> dict[str, str]:
    """Images that the dataset leaves out may be another dataset's secret, lying in the same folder."""
    items = [item.name for item in dataset.truth.items]
    used = {*items, *(name.rpartition("/")[0] for name in items)}  # a video is named as the folder of its frames

    def is_stray(path: PurePosixPath) -> bool:
        return (
            path.parts[0] == "images" and len(path.parts) > 2 and "/".join(path.with_suffix("").parts[2:]) not in used
        )

    return {name: blob for name, blob in listing.items() if not is_stray(PurePosixPath(name))}


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.chunks.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        chunks, self.chunks = self.chunks, []
        return b"".join(chunks)


def zipped(blobs: Mapping[str, str]) -> Iterator[bytes]:
    """Streams a zip, in the order of the names that it shows and with no dates."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, blob in sorted(blobs.items()):
            entry, path = zipfile.ZipInfo(name), store().path(blob)
            entry.file_size, entry.external_attr = path.stat().st_size, 0o100644 << 16
            with path.open("rb") as source, archive.open(entry, "w") as target:
                while chunk := source.read(CHUNK):
                    target.write(chunk)
                    yield pipe.drain()
    yield pipe.drain()
