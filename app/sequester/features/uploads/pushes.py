"""What a push means: layers become blobs, and a manifest for our platform becomes an image. It never submits."""

import hashlib
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sequester.containers.config import PLATFORM, parse_document, read_config, wrong_platform
from sequester.containers.image import Image
from sequester.containers.manifests import MAX_MANIFESTS, Manifest
from sequester.errors import NotFound, Refusal, TooLarge
from sequester.features.teams.roles import Caller
from sequester.features.uploads import service as registry
from sequester.features.uploads import storage, uploads
from sequester.features.uploads.models import Holding, PushedManifest, Tag
from sequester.infra.blobs import store
from sequester.infra.database import transaction

MEDIA_TYPES = (
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)


class WrongDigest(Refusal):
    def __init__(self) -> None:
        super().__init__("What arrived does not match its SHA-256 digest. Push again.")


def blob_size(db: Session, caller: Caller, blob: str) -> int | None:
    """Return the blob's size, or None unless the caller sent it or it is a layer of a base."""
    size = db.scalar(select(Holding.size).filter_by(owner=caller.owner, blob=blob))
    if size is None and (layer := registry.known_layers(db, caller).get(blob)) and layer.blob == blob:
        return layer.size
    return size


def finish_blob(caller: Caller, upload: str, blob: str) -> None:
    def read(file: Path) -> dict[str, int]:
        if blob not in (sizes := registry.store_file(file)):
            raise WrongDigest
        return sizes

    if uploads.consume(caller, upload, read, lambda db, sizes: registry.hold(db, caller.owner, sizes)) != [blob]:
        raise WrongDigest


def put_manifest(caller: Caller, name: str, reference: str, content: bytes, content_type: str) -> str:
    """Store a manifest and return its digest.

    The parts of an index come by digest, so only what is tagged must be able to run.
    """
    digest, tagged = hashlib.sha256(content).hexdigest(), ":" not in reference
    if not tagged and reference != f"sha256:{digest}":
        raise WrongDigest
    manifest = parse_document(content, Manifest, "manifest")
    media_type = manifest.media_type or content_type.partition(";")[0]
    if media_type not in MEDIA_TYPES or (manifest.manifests is None) == (manifest.config is None):
        raise Refusal("This is not an OCI or Docker (schema 2) manifest or index. Push with a current Docker.")
    if len(manifest.manifests or []) > MAX_MANIFESTS:
        raise TooLarge(f"An index may list {MAX_MANIFESTS} manifests. Push the image for {PLATFORM} alone.")
    parts = [part.blob for part in (manifest.config, *(manifest.layers or [])) if part] if manifest.config else []
    image = _image(caller, parts, tagged) if parts else None
    store().put(content)
    with transaction() as db:
        storage.lock_owner(db, caller)
        children = _children(db, caller.owner, manifest)
        runnable = (child.image_id for child in children if child.image_id)
        image_id = registry.add_image(db, caller, image).id if image else next(runnable, None)
        if tagged and image_id is None:
            raise wrong_platform("other platforms")
        blobs = sorted({digest, *parts}.union(*(child.blobs for child in children)))
        registry.hold(db, caller.owner, {digest: len(content)})
        db.execute(delete(PushedManifest).filter_by(owner=caller.owner, digest=digest))
        db.add(PushedManifest(owner=caller.owner, digest=digest, media_type=media_type, blobs=blobs, image_id=image_id))
        if tagged:
            db.execute(delete(Tag).filter_by(owner=caller.owner, name=f"{name}:{reference}"))
            db.add(Tag(owner=caller.owner, name=f"{name}:{reference}", manifest=digest, image_id=image_id))
        storage.require_room(db, caller)
    return digest


def _image(caller: Caller, parts: list[str], tagged: bool) -> Image | None:
    config, *layers = parts
    with transaction() as db:
        registry.require(db, caller.owner, [config, *registry.missing_parts(db, caller, layers)])
    if tagged or read_config(store().path(config)).platform == PLATFORM:
        return registry.assemble(caller, config, layers)
    return None


def _children(db: Session, owner: str, index: Manifest) -> list[PushedManifest]:
    """List an index's manifests in its order. It may name platforms that were never pushed."""
    digests = [child.blob for child in index.manifests or []]
    found = db.scalars(select(PushedManifest).filter_by(owner=owner).where(PushedManifest.digest.in_(digests)))
    return sorted(found, key=lambda child: digests.index(child.digest))


def manifest(db: Session, owner: str, name: str, reference: str) -> PushedManifest:
    tagged = db.scalar(select(Tag.manifest).filter_by(owner=owner, name=f"{name}:{reference}"))
    digest = tagged or reference.removeprefix("sha256:")
    if found := db.scalar(select(PushedManifest).filter_by(owner=owner, digest=digest)):
        return found
    raise NotFound("Your team has pushed no such manifest.")
