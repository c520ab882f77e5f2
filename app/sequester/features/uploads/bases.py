"""Images that the organizers offer, for teams to add their own files to."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path
from fastapi.responses import StreamingResponse
from sqlalchemy import delete, select

from sequester.containers.build import stored_archive
from sequester.errors import NotFound
from sequester.features.challenges.api import CHALLENGE
from sequester.features.teams.roles import Organizing, Participant
from sequester.features.uploads import service as registry
from sequester.features.uploads import storage
from sequester.features.uploads.models import BaseImage
from sequester.features.uploads.schemas import BaseDetails, BaseView, NewBase
from sequester.infra import audit
from sequester.infra.blobs import store
from sequester.infra.http import Db, Page, Paged

router = APIRouter(prefix=CHALLENGE + "/bases", tags=["uploads"])
BaseName = Annotated[str, Path(pattern=r"^[a-z0-9]+([._-][a-z0-9]+)*$", max_length=100)]


def _base(name: BaseName, caller: Participant, db: Db) -> BaseImage:
    if base := db.scalar(select(BaseImage).filter_by(challenge_id=caller.challenge.id, name=name)):
        return base
    slug = caller.challenge.slug
    raise NotFound(f"{slug} offers no base named {name}. `sequester bases list {slug}` shows those that it does.")


TheBase = Annotated[BaseImage, Depends(_base)]


def _view(base: BaseImage) -> BaseView:
    return BaseView(name=base.name, digest=base.stored.digest, size=base.stored.image.size)


@router.get("")
def list_bases(caller: Participant, db: Db, paging: Paged) -> Page[BaseView]:
    found, following = paging.rows(db, select(BaseImage).filter_by(challenge_id=caller.challenge.id), BaseImage.id)
    return Page(items=[_view(base) for base in found], next=following)


@router.put("/{name}")
def offer_base(name: BaseName, body: NewBase, caller: Organizing, db: Db) -> BaseView:
    storage.lock_owner(db, caller)
    stored = registry.stored_image(db, caller.owner, body.image)
    db.execute(delete(BaseImage).filter_by(challenge_id=caller.challenge.id, name=name))
    db.add(base := BaseImage(challenge_id=caller.challenge.id, name=name, stored=stored))
    audit.record(db, "base.offered", actor_id=caller.user.id, challenge_id=base.challenge_id, name=name)
    return _view(base)


@router.delete("/{name}", status_code=204)
def withdraw_base(name: BaseName, caller: Organizing, db: Db) -> None:
    """Images that were built on it keep its layers."""
    db.execute(delete(BaseImage).filter_by(challenge_id=caller.challenge.id, name=name))
    audit.record(db, "base.withdrawn", actor_id=caller.user.id, challenge_id=caller.challenge.id, name=name)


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
