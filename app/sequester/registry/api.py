"""These routes read whole files, so each opens a transaction only around its reads and writes."""

from fastapi import APIRouter

from sequester.challenges.api import CHALLENGE
from sequester.containers.archive import read_archive
from sequester.containers.image import assemble
from sequester.infra.blobs import store
from sequester.infra.database import transaction
from sequester.infra.http import Db
from sequester.registry import service as registry
from sequester.registry import uploads
from sequester.registry.schemas import Blobs, ImageArchive, ImageParts, ImageView, NewBlobs
from sequester.teams.roles import Participant, Sender

router = APIRouter(prefix=CHALLENGE, tags=["uploads"])


@router.post("/blobs/missing")
def missing_blobs(body: Blobs, viewer: Participant, db: Db) -> Blobs:
    return Blobs(blobs=registry.missing(db, viewer.owner, body.blobs))


@router.post("/blobs", status_code=201)
def add_blobs(body: NewBlobs, viewer: Sender) -> Blobs:
    with uploads.consumed(viewer.owner, body.upload) as file:
        sizes = registry.store_bundle(file) if body.bundle else registry.store_file(file)
        with transaction() as db:
            registry.hold(db, viewer.owner, sizes)
    return Blobs(blobs=list(sizes))


@router.post("/images", status_code=201)
def add_image(body: ImageArchive | ImageParts, viewer: Sender) -> ImageView:
    if isinstance(body, ImageArchive):
        with uploads.consumed(viewer.owner, body.upload) as file:
            image = read_archive(file, store())
    else:
        with transaction() as db:
            registry.require(db, viewer.owner, [body.config, *body.layers])
        image = assemble(body.config, body.layers, store())
    with transaction() as db:
        registry.add_image(db, viewer, image)
    return ImageView(digest=image.digest)
