from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter
from fastapi import Path as InPath

from sequester.challenges.api import CHALLENGE
from sequester.containers.archive import read_archive
from sequester.containers.image import Image
from sequester.infra.blobs import store
from sequester.infra.database import transaction
from sequester.infra.http import Db, Page, Paged
from sequester.registry import service as registry
from sequester.registry import storage, uploads
from sequester.registry.limits import limits
from sequester.registry.schemas import Blobs, ImageArchive, ImageParts, ImageView, NewBlobs, Storage
from sequester.registry.transfer import aside
from sequester.teams.roles import Participant, Sender, Viewer

router = APIRouter(prefix=CHALLENGE, tags=["uploads"])
Reference = Annotated[str, InPath(pattern=r"^[\w.:/@-]+$", max_length=400, description="A digest, or NAME:TAG")]


@router.post("/blobs/missing")
def missing_blobs(body: Blobs, viewer: Participant, db: Db) -> Blobs:
    return Blobs(blobs=registry.missing(db, viewer.owner, body.blobs))


@router.post("/blobs", status_code=201)
async def add_blobs(body: NewBlobs, viewer: Sender) -> Blobs:
    read = registry.store_bundle if body.bundle else registry.store_file
    work = partial(uploads.consume, viewer, body.upload, read, lambda db, sizes: registry.hold(db, viewer.owner, sizes))
    return Blobs(blobs=await aside(viewer.owner, work))


@router.post("/images/missing")
def missing_parts(body: Blobs, viewer: Participant, db: Db) -> Blobs:
    return Blobs(blobs=registry.missing_parts(db, viewer, body.blobs))


@router.post("/images", status_code=201)
async def add_image(body: ImageArchive | ImageParts, viewer: Sender) -> ImageView:
    return await aside(viewer.owner, partial(_add_image, body, viewer))


def _add_image(body: ImageArchive | ImageParts, viewer: Viewer) -> ImageView:
    if isinstance(body, ImageArchive):
        digests = uploads.consume(
            viewer, body.upload, _read, lambda db, it: [registry.add_image(db, viewer, it).digest]
        )
        with transaction() as db:
            return registry.image_view(registry.stored_image(db, viewer.owner, digests[0]))
    image = registry.assemble(viewer, body.config, body.layers)
    with transaction() as db:
        return registry.image_view(registry.add_image(db, viewer, image))


def _read(archive: Path) -> Image:
    storage.require_disk(archive.stat().st_size)
    return read_archive(archive, store(), limits().image)


@router.get("/images")
def list_images(viewer: Participant, db: Db, paging: Paged) -> Page[ImageView]:
    return registry.images_page(db, viewer.owner, paging)


@router.get("/images/{reference:path}")
def get_image(reference: Reference, viewer: Participant, db: Db) -> ImageView:
    return registry.image_view(registry.stored_image(db, viewer.owner, reference))


@router.get("/storage")
def get_storage(viewer: Participant, db: Db) -> Storage:
    return storage.view(db, viewer)


@router.post("/storage/prune")
def prune_storage(viewer: Participant, db: Db) -> Storage:
    """Drops unfinished uploads, and layers that are in no image."""
    uploads.prune(db, viewer)
    return storage.view(db, viewer)
