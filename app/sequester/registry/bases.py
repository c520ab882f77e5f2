"""Images that the organizers offer, for teams to add their own files to."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path
from fastapi.responses import StreamingResponse
from sqlalchemy import delete, select

from sequester.audit import service as audit
from sequester.challenges.api import CHALLENGE
from sequester.containers.build import stored_archive
from sequester.errors import NotFound
from sequester.infra.blobs import store
from sequester.infra.http import Db, Page, Paged
from sequester.registry import service as registry
from sequester.registry import storage
from sequester.registry.models import BaseImage
from sequester.registry.schemas import BaseDetails, BaseView, NewBase
from sequester.teams.roles import Organizing, Participant

router = APIRouter(prefix=CHALLENGE + "/bases", tags=["uploads"])
BaseName = Annotated[str, Path(pattern=r"^[a-z0-9]+([._-][a-z0-9]+)*$", max_length=100)]


def _base(name: BaseName, viewer: Participant, db: Db) -> BaseImage:
    if base := db.scalar(select(BaseImage).filter_by(challenge_id=viewer.challenge.id, name=name)):
        return base
    slug = viewer.challenge.slug
    raise NotFound(f"{slug} offers no base named {name}. `sequester bases list {slug}` shows those that it does.")


TheBase = Annotated[BaseImage, Depends(_base)]


def _view(base: BaseImage) -> BaseView:
    return BaseView(name=base.name, digest=base.stored.digest, size=base.stored.image.size)


@router.get("")
def list_bases(viewer: Participant, db: Db, paging: Paged) -> Page[BaseView]:
    found, following = paging.rows(db, select(BaseImage).filter_by(challenge_id=viewer.challenge.id), BaseImage.id)
    return Page(items=[_view(base) for base in found], next=following)


@router.put("/{name}")
def offer_base(name: BaseName, body: NewBase, viewer: Organizing, db: Db) -> BaseView:
    storage.take_turn(db, viewer)
    stored = registry.stored_image(db, viewer.owner, body.image)
    db.execute(delete(BaseImage).filter_by(challenge_id=viewer.challenge.id, name=name))
    db.add(base := BaseImage(challenge_id=viewer.challenge.id, name=name, stored=stored))
    audit.record(db, "base.offered", actor_id=viewer.user.id, challenge_id=base.challenge_id, name=name)
    return _view(base)


@router.delete("/{name}", status_code=204)
def withdraw_base(name: BaseName, viewer: Organizing, db: Db) -> None:
    """Images that were built on it keep its layers."""
    db.execute(delete(BaseImage).filter_by(challenge_id=viewer.challenge.id, name=name))
    audit.record(db, "base.withdrawn", actor_id=viewer.user.id, challenge_id=viewer.challenge.id, name=name)


@router.get("/{name}")
def get_base(base: TheBase) -> BaseDetails:
    image = base.stored.image
    config = store().path(image.config).read_text("utf-8")
    return BaseDetails(**dict(_view(base)), config=config, layers=[layer.blob for layer in image.layers])


@router.get("/{name}/archive", response_class=StreamingResponse)
def download_base(base: TheBase) -> StreamingResponse:
    archive = stored_archive(base.stored.image, store(), f"sequester/base:{base.name}")
    headers = {"Content-Disposition": f'attachment; filename="{base.name}.tar"'}
    return StreamingResponse(archive, media_type="application/x-tar", headers=headers)
