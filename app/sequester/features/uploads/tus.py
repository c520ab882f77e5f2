"""Resumable uploads: tus 1.0.0, with its creation, creation-with-upload and termination extensions."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Header, Request, Response

from sequester.errors import Refusal
from sequester.features.challenges.api import CHALLENGE
from sequester.features.teams.roles import Sender
from sequester.features.uploads import uploads
from sequester.features.uploads.models import Upload
from sequester.features.uploads.transfer import receive
from sequester.infra.http import Name, in_transaction
from sequester.infra.settings import settings

VERSION = "1.0.0"
HEADERS = {"Tus-Resumable": VERSION, "Tus-Version": VERSION, "Cache-Control": "no-store"}
BYTES = "application/offset+octet-stream"

router = APIRouter(prefix=CHALLENGE + "/uploads", tags=["uploads"])
Bytes = Annotated[int, Header(ge=0)]


class WrongVersion(Refusal):
    status = 412


class WrongContent(Refusal):
    status = 415


async def _version(tus_resumable: Annotated[str | None, Header()] = None) -> None:
    if tus_resumable != VERSION:
        raise WrongVersion(f"Uploads follow tus. Send the header Tus-Resumable: {VERSION}.")


async def _upload(upload: Name, caller: Sender, _: Annotated[None, Depends(_version)]) -> Upload:
    return await in_transaction(lambda db: uploads.get(db, caller.owner, upload))


OwnUpload = Annotated[Upload, Depends(_upload)]


@router.options("", status_code=204)
async def describe_uploads(challenge: Name) -> Response:
    extensions = "creation,creation-with-upload,termination"
    limit = str(int(settings().max_upload))
    return Response(status_code=204, headers=HEADERS | {"Tus-Extension": extensions, "Tus-Max-Size": limit})


@router.post("", status_code=201, dependencies=[Depends(_version)])
async def start_upload(
    request: Request,
    caller: Sender,
    upload_length: Bytes,
    upload_key: Annotated[str | None, Header(max_length=200, description="Continues the upload with this key")] = None,
) -> Response:
    upload = await in_transaction(lambda db: uploads.start(db, caller, upload_length, upload_key))
    if request.headers.get("content-type") == BYTES and uploads.offset(upload) == 0:
        await receive(request, upload, 0)
    return _state(upload, 201, Location=f"{request.url.path}/{upload.name}")


@router.head("/{upload}")
async def upload_offset(upload: OwnUpload) -> Response:
    return _state(upload, 200)


@router.patch("/{upload}", status_code=204)
async def continue_upload(request: Request, upload: OwnUpload, upload_offset: Bytes) -> Response:
    if request.headers.get("content-type") != BYTES:
        raise WrongContent(f"Send the bytes with Content-Type: {BYTES}.")
    await receive(request, upload, upload_offset)
    return _state(upload, 204)


@router.delete("/{upload}", status_code=204)
async def abandon_upload(upload: OwnUpload) -> Response:
    await in_transaction(lambda db: uploads.discard(db, upload))
    return Response(status_code=204, headers=HEADERS)


@router.post("/{upload}", status_code=204)
async def override_method(
    request: Request,
    upload: OwnUpload,
    x_http_method_override: Annotated[Literal["HEAD", "PATCH", "DELETE"], Header()],
    upload_offset: Annotated[int | None, Header(ge=0)] = None,
) -> Response:
    """Take the method from a header, for a client or a proxy that cannot send it."""
    if x_http_method_override == "HEAD":
        return _state(upload, 200)
    if x_http_method_override == "DELETE":
        return await abandon_upload(upload)
    if upload_offset is None:
        raise Refusal("Say where these bytes go, in the header Upload-Offset.")
    return await continue_upload(request, upload, upload_offset)


def _state(upload: Upload, status: int, **more: str) -> Response:
    sizes = {"Upload-Offset": str(uploads.offset(upload)), "Upload-Length": str(upload.length)}
    return Response(status_code=status, headers=HEADERS | sizes | more)
