from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from sequester.infra.http import Body

Blob = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
UploadName = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]


class Blobs(Body):
    blobs: Annotated[list[Blob], Field(max_length=10_000)]


class NewBlobs(Body):
    upload: UploadName
    bundle: bool = False  # a tar file, of which each member is a blob


class ImageArchive(Body):
    upload: UploadName


class ImageParts(Body):
    config: Blob
    layers: Annotated[list[Blob], Field(max_length=1000)]


class ImageView(BaseModel):
    digest: str
    tags: list[str]  # NAME:TAG, where it was pushed
    size: int
    created_at: datetime


class Storage(BaseModel):
    """In bytes. Organizers have no limit on the total."""

    used: int
    limit: int | None
    max_image_size: int
    max_image_unpacked: int
    max_image_layers: int


class NewBase(Body):
    image: Blob


class BaseView(BaseModel):
    name: str
    digest: str
    size: int


class BaseDetails(BaseView):
    config: str  # the OCI config, as JSON text
    layers: list[str]
