"""Images that the organizers offer, for teams to add their own files to."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sequester.errors import NotFound
from sequester.features.teams.roles import Caller
from sequester.features.uploads import service as registry
from sequester.features.uploads import storage
from sequester.features.uploads.models import BaseImage
from sequester.features.uploads.schemas import BaseDetails, BaseView
from sequester.infra.blobs import store
from sequester.infra.http import Page, Paging


def get(db: Session, caller: Caller, name: str) -> BaseImage:
    if base := db.scalar(select(BaseImage).filter_by(challenge_id=caller.challenge.id, name=name)):
        return base
    slug = caller.challenge.slug
    raise NotFound(f"{slug} offers no base named {name}. `sequester bases list {slug}` shows those that it does.")


def offer(db: Session, caller: Caller, name: str, image: str) -> BaseImage:
    """Offer one of the organizers' images under this name, in place of any earlier one."""
    storage.lock_owner(db, caller)
    stored = registry.stored_image(db, caller.owner, image)
    db.execute(delete(BaseImage).filter_by(challenge_id=caller.challenge.id, name=name))
    db.add(base := BaseImage(challenge_id=caller.challenge.id, name=name, stored=stored))
    caller.record(db, "base.offered", name=name)
    return base


def withdraw(db: Session, caller: Caller, name: str) -> None:
    db.execute(delete(BaseImage).filter_by(challenge_id=caller.challenge.id, name=name))
    caller.record(db, "base.withdrawn", name=name)


def view(base: BaseImage) -> BaseView:
    return BaseView(name=base.name, digest=base.stored.digest, size=base.stored.image.size)


def details(base: BaseImage) -> BaseDetails:
    image = base.stored.image
    config = store().path(image.config).read_text("utf-8")
    return BaseDetails(**dict(view(base)), config=config, layers=[layer.blob for layer in image.layers])


def page(db: Session, caller: Caller, paging: Paging) -> Page[BaseView]:
    found, following = paging.rows(db, select(BaseImage).filter_by(challenge_id=caller.challenge.id), BaseImage.id)
    return Page(items=[view(base) for base in found], next=following)
