import tarfile
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, selectinload

from sequester.containers.image import Image, Layer, check_count, verify
from sequester.errors import Conflict, NotFound, Refusal, TooLarge
from sequester.features.teams.roles import Caller
from sequester.features.uploads import storage
from sequester.features.uploads.limits import limits
from sequester.features.uploads.models import BaseImage, ContainerImage, Holding, PushedManifest, Tag
from sequester.features.uploads.schemas import ImageView
from sequester.infra.blobs import store
from sequester.infra.database import insert_new, now, transaction
from sequester.infra.http import Page, Paging
from sequester.storage.packing import pack
from sequester.storage.store import Batch, file_hash

BUNDLE_FILES = 10_000


class NotUploaded(Refusal):
    pass


def missing(db: Session, owner: str, blobs: Iterable[str]) -> list[str]:
    """Return the blobs that this owner has not sent, whether or not somebody else has."""
    wanted = list(dict.fromkeys(blobs))
    held: set[str] = set()
    for start in range(0, len(wanted), 10_000):
        some = wanted[start : start + 10_000]
        held.update(db.scalars(select(Holding.blob).where(Holding.owner == owner, Holding.blob.in_(some))))
    return [blob for blob in wanted if blob not in held]


def require(db: Session, owner: str, blobs: Iterable[str]) -> None:
    if absent := missing(db, owner, blobs):
        raise NotUploaded(f"{len(absent)} of the files have not been uploaded, the first being {absent[0]}.")


def hold(db: Session, owner: str, sizes: Mapping[str, int]) -> list[str]:
    insert_new(db, Holding, [{"owner": owner, "blob": blob, "size": sizes[blob]} for blob in sorted(sizes)])
    return list(sizes)


def store_file(file: Path) -> dict[str, int]:
    blob, size = file_hash(file), file.stat().st_size
    # By a second name, so that the upload is still there if recording the blob fails.
    with tempfile.TemporaryDirectory(dir=store().incoming) as folder:
        Path(folder, blob).hardlink_to(file)
        store().adopt(Path(folder, blob), blob)
    return {blob: size}


def store_bundle(file: Path) -> dict[str, int]:
    sizes = {}
    try:
        with tarfile.open(file, "r:") as bundle, Batch(store()) as batch:
            for number, member in enumerate(bundle):
                if number >= BUNDLE_FILES:
                    raise TooLarge(f"A bundle may hold {BUNDLE_FILES:,} files. Send several.")
                if not member.isreg() or member.issparse() or (content := bundle.extractfile(member)) is None:
                    raise Refusal(f"{member.name!r} in the bundle is not a plain file.")
                sizes[batch.put(content)] = member.size
    except tarfile.TarError as error:
        raise Refusal(f"A bundle is an uncompressed tar file, and this is not: {error}.") from error
    if not sizes:
        raise Refusal("The bundle holds no file.")
    return sizes


def known_layers(db: Session, caller: Caller) -> dict[str, Layer]:
    """Return the checked layers of the caller's own images and of the bases, by blob and by diff id.

    Another team's are never used, because a faster check would reveal that they exist.
    """
    own = select(ContainerImage).filter_by(owner=caller.owner, deleted=False)
    offered = select(ContainerImage).join(BaseImage).where(BaseImage.challenge_id == caller.challenge.id)
    layers = [layer for query in (offered, own) for stored in db.scalars(query) for layer in stored.image.layers]
    return {layer.diff_id: layer for layer in layers} | {layer.blob: layer for layer in layers}


def missing_parts(db: Session, caller: Caller, blobs: Iterable[str]) -> list[str]:
    """Return the blobs to send. A layer is not needed if the caller or a base has it, however it is compressed."""
    known = known_layers(db, caller)
    return missing(db, caller.owner, (blob for blob in blobs if blob not in known))


def assemble(caller: Caller, config: str, layers: Sequence[str]) -> Image:
    """Make an image from uploaded parts. New layers are read with no transaction open."""
    check_count(layers, limits().image)
    with transaction() as db:
        known = known_layers(db, caller)
        require(db, caller.owner, [config, *(blob for blob in layers if blob not in known)])
    return verify(config, layers, store().path, limits().image, known)


def add_image(db: Session, caller: Caller, image: Image) -> ContainerImage:
    storage.lock_owner(db, caller)
    stored = db.scalar(select(ContainerImage).filter_by(owner=caller.owner, digest=image.digest))
    if stored and not stored.deleted:
        return stored
    stored = stored or ContainerImage(owner=caller.owner, digest=image.digest)
    stored.manifest, stored.deleted, stored.created_at = pack(image), False, now()
    db.add(stored)
    db.flush()
    sizes = {layer.blob: layer.size for layer in image.layers}
    hold(db, caller.owner, sizes | {image.config: store().path(image.config).stat().st_size})
    caller.record(db, "image.added", digest=image.digest)
    return stored


def find_image(db: Session, owner: str, reference: str) -> ContainerImage | None:
    """Find an image by its digest, the digest that `docker push` printed, or NAME:TAG."""
    images = select(ContainerImage).filter_by(owner=owner, deleted=False)
    digest = reference.rpartition("@")[2].removeprefix("sha256:")
    tag = reference if ":" in reference else f"{reference}:latest"
    return (
        db.scalar(images.filter_by(digest=digest))
        or db.scalar(images.join(PushedManifest).where(PushedManifest.digest == digest))
        or db.scalar(images.join(Tag).where(Tag.name == tag))
    )


def stored_image(db: Session, owner: str, reference: str) -> ContainerImage:
    if (stored := find_image(db, owner, reference)) is None:
        raise NotFound(f"You have sent no image {reference}. `sequester images list CHALLENGE` shows yours.")
    return stored


def image_view(stored: ContainerImage) -> ImageView:
    tags = [tag.name for tag in stored.tags]
    return ImageView(digest=stored.digest, tags=tags, size=stored.image.size, created_at=stored.created_at)


def images_page(db: Session, owner: str, paging: Paging) -> Page[ImageView]:
    query = select(ContainerImage).filter_by(owner=owner, deleted=False).options(selectinload(ContainerImage.tags))
    found, following = paging.rows(db, query, ContainerImage.id)
    return Page(items=[image_view(stored) for stored in found], next=following)


def delete_image(db: Session, caller: Caller, stored: ContainerImage) -> None:
    """Delete an image. Check first that no submission needs it."""
    if name := db.scalar(select(BaseImage.name).filter_by(image_id=stored.id).limit(1)):
        raise Conflict(f"The image is offered as the base {name}. Withdraw that first.")
    blobs = stored.image.blobs
    for manifest in db.scalars(select(PushedManifest).filter_by(image_id=stored.id)).all():
        blobs += manifest.blobs
        db.delete(manifest)
    db.execute(delete(Tag).filter_by(image_id=stored.id))
    stored.manifest, stored.deleted = pack(Image(stored.digest, [])), True
    storage.release(db, caller.owner, blobs)
    caller.record(db, "image.deleted", digest=stored.digest)
