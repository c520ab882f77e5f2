import tarfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.audit import service as audit
from sequester.containers.image import Image
from sequester.errors import NotFound, Refusal, TooLarge
from sequester.infra.blobs import store
from sequester.infra.database import insert_new
from sequester.packing import pack, unpack
from sequester.registry.models import Holding, StoredImage
from sequester.store import file_hash
from sequester.teams.roles import Viewer

BUNDLE_FILES = 10_000


def missing(db: Session, owner: str, blobs: Iterable[str]) -> list[str]:
    """Those that this owner has not sent, whether or not somebody else has."""
    wanted = list(dict.fromkeys(blobs))
    held: set[str] = set()
    for start in range(0, len(wanted), 10_000):
        some = wanted[start : start + 10_000]
        held.update(db.scalars(select(Holding.blob).where(Holding.owner == owner, Holding.blob.in_(some))))
    return [blob for blob in wanted if blob not in held]


def require(db: Session, owner: str, blobs: Iterable[str]) -> None:
    if absent := missing(db, owner, blobs):
        raise Refusal(f"{len(absent)} of the files have not been uploaded, the first being {absent[0]}.")


def hold(db: Session, owner: str, sizes: Mapping[str, int]) -> None:
    insert_new(db, Holding, [{"owner": owner, "blob": blob, "size": sizes[blob]} for blob in sorted(sizes)])


def store_file(file: Path) -> dict[str, int]:
    blob, size = file_hash(file), file.stat().st_size
    store().adopt(file, blob)
    return {blob: size}


def store_bundle(file: Path) -> dict[str, int]:
    sizes = {}
    try:
        with tarfile.open(file, "r:") as bundle:
            for number, member in enumerate(bundle):
                if number >= BUNDLE_FILES:
                    raise TooLarge(f"A bundle may hold {BUNDLE_FILES:,} files. Send several.")
                if not member.isreg() or member.issparse() or (content := bundle.extractfile(member)) is None:
                    raise Refusal(f"{member.name!r} in the bundle is not a plain file.")
                sizes[store().put(content)] = member.size
    except tarfile.TarError as error:
        raise Refusal(f"A bundle is an uncompressed tar file, and this is not: {error}.") from error
    return sizes


def add_image(db: Session, viewer: Viewer, image: Image) -> None:
    sizes = {layer.blob: layer.size for layer in image.layers}
    hold(db, viewer.owner, sizes | {image.config: store().path(image.config).stat().st_size})
    insert_new(db, StoredImage, [{"owner": viewer.owner, "digest": image.digest, "manifest": pack(image)}])
    audit.record(db, "image.added", actor_id=viewer.user.id, challenge_id=viewer.challenge.id, digest=image.digest)


def stored_image(db: Session, owner: str, digest: str) -> StoredImage:
    stored = db.scalar(select(StoredImage).filter_by(owner=owner, digest=digest))
    if stored is None:
        raise NotFound(f"You have sent no image with the digest {digest}.")
    return stored


def image_of(stored: StoredImage) -> Image:
    return unpack(stored.manifest, Image)
