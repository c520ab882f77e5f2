from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter
from fastapi import Path as InPath
from fastapi.responses import StreamingResponse

from sequester.containers.archive import read_archive
from sequester.containers.build import stored_archive
from sequester.containers.image import Image
from sequester.features.challenges.api import CHALLENGE
from sequester.features.teams.roles import Caller, Organizing, Participant, Sender
from sequester.features.uploads import bases, storage, uploads
from sequester.features.uploads import service as registry
from sequester.features.uploads.limits import limits
from sequester.features.uploads.schemas import (
    BaseDetails,
    BaseView,
    Blobs,
    ImageArchive,
    ImageParts,
    ImageView,
    NewBase,
    NewBlobs,
    Storage,
)
from sequester.features.uploads.transfer import in_thread
from sequester.infra.blobs import store
from sequester.infra.database import transaction
from sequester.infra.http import Db, Page, Paged

router = APIRouter(prefix=CHALLENGE, tags=["uploads"])
Reference = Annotated[str, InPath(pattern=r"^[\w.:/@-]+$", max_length=400, description="A digest, or NAME:TAG")]
BaseName = Annotated[str, InPath(pattern=r"^[a-z0-9]+([._-][a-z0-9]+)*$", max_length=100)]


@router.post("/blobs/missing")
def missing_blobs(body: Blobs, caller: Participant, db: Db) -> Blobs:
    return Blobs(blobs=registry.missing(db, caller.owner, body.blobs))


@router.post("/blobs", status_code=201)
async def add_blobs(body: NewBlobs, caller: Sender) -> Blobs:
    read = registry.store_bundle if body.bundle else registry.store_file
    work = partial(uploads.consume, caller, body.upload, read, lambda db, sizes: registry.hold(db, caller.owner, sizes))
    return Blobs(blobs=await in_thread(caller.owner, work))


@router.post("/images/missing")
def missing_parts(body: Blobs, caller: Participant, db: Db) -> Blobs:
    return Blobs(blobs=registry.missing_parts(db, caller, body.blobs))


@router.post("/images", status_code=201)
async def add_image(body: ImageArchive | ImageParts, caller: Sender) -> ImageView:
    return await in_thread(caller.owner, partial(_add_image, body, caller))


def _add_image(body: ImageArchive | ImageParts, caller: Caller) -> ImageView:
    if isinstance(body, ImageArchive):
        digests = uploads.consume(
            caller, body.upload, _read, lambda db, it: [registry.add_image(db, caller, it).digest]
        )
        with transaction() as db:
            return registry.image_view(registry.stored_image(db, caller.owner, digests[0]))
    image = registry.assemble(caller, body.config, body.layers)
    with transaction() as db:
        return registry.image_view(registry.add_image(db, caller, image))


def _read(archive: Path) -> Image:
    storage.require_disk(archive.stat().st_size)
    return read_archive(archive, store(), limits().image)


@router.get("/images")
def list_images(caller: Participant, db: Db, paging: Paged) -> Page[ImageView]:
    return registry.images_page(db, caller.owner, paging)


@router.get("/images/{reference:path}")
def get_image(reference: Reference, caller: Participant, db: Db) -> ImageView:
    return registry.image_view(registry.stored_image(db, caller.owner, reference))


@router.get("/storage")
def get_storage(caller: Participant, db: Db) -> Storage:
    return storage.view(db, caller)


@router.post("/storage/prune")
def prune_storage(caller: Participant, db: Db) -> Storage:
    """Drop unfinished uploads, and layers that are in no image."""
    uploads.prune(db, caller)
    return storage.view(db, caller)


@router.get("/bases")
def list_bases(caller: Participant, db: Db, paging: Paged) -> Page[BaseView]:
    return bases.page(db, caller, paging)


@router.put("/bases/{name}")
def offer_base(name: BaseName, body: NewBase, caller: Organizing, db: Db) -> BaseView:
    return bases.view(bases.offer(db, caller, name, body.image))


@router.delete("/bases/{name}", status_code=204)
def withdraw_base(name: BaseName, caller: Organizing, db: Db) -> None:
    """Stop offering the base. Images that were built on it keep its layers."""
    bases.withdraw(db, caller, name)


@router.get("/bases/{name}")
def get_base(name: BaseName, caller: Participant, db: Db) -> BaseDetails:
    return bases.details(bases.get(db, caller, name))


@router.get("/bases/{name}/archive", response_class=StreamingResponse)
def download_base(name: BaseName, caller: Participant, db: Db) -> StreamingResponse:
    archive = stored_archive(bases.get(db, caller, name).stored.image, store(), f"sequester/base:{name}")
    headers = {"Content-Disposition": f'attachment; filename="{name}.tar"'}
    return StreamingResponse(archive, media_type="application/x-tar", headers=headers)
