"""The OCI distribution API, for `docker push HOST/CHALLENGE/NAME:TAG`. The password is a token."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPBasic, HTTPBasicCredentials
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from sequester.errors import Conflict, NotFound, Outage, Refusal, TooLarge, Unauthenticated, Unavailable
from sequester.features.accounts import rates
from sequester.features.accounts import service as accounts
from sequester.features.teams.roles import Caller, identify
from sequester.features.uploads import pushes, uploads
from sequester.features.uploads.models import Upload
from sequester.features.uploads.service import NotUploaded
from sequester.features.uploads.transfer import in_thread, receive
from sequester.infra.blobs import store
from sequester.infra.http import Db, Name, in_transaction

VERSION = {"Docker-Distribution-Api-Version": "registry/2.0"}
DIGEST = r"^sha256:[0-9a-f]{64}$"
REPOSITORY = "/{challenge}/{name:path}"
UPLOAD = REPOSITORY + "/blobs/uploads/{upload}"
EPOCH = "Thu, 01 Jan 1970 00:00:00 GMT"
NAMING = "Name the image HOST/CHALLENGE/NAME:TAG in lower case, with SHA-256 digests."
# Docker tries again five times after any code but UNAUTHORIZED, DENIED, UNSUPPORTED and TOOMANYREQUESTS.
CODES = {
    400: "UNSUPPORTED",
    401: "UNAUTHORIZED",
    404: "{thing}_UNKNOWN",
    405: "UNSUPPORTED",
    409: "BLOB_UPLOAD_INVALID",
    422: "MANIFEST_INVALID",
    429: "TOOMANYREQUESTS",
    503: "UNAVAILABLE",
}
CAUSES: dict[type, str] = {pushes.WrongDigest: "DIGEST_INVALID", NotUploaded: "MANIFEST_BLOB_UNKNOWN"}


class _Route(APIRoute):
    """Answers a refusal in the shape that registry clients print."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except (Refusal, Outage) as refusal:
                response = _error(request, refusal)
            except RequestValidationError:
                response = _error(request, Refusal(f"The request is malformed. {NAMING}"), 400)
            except OperationalError:
                response = _error(request, Unavailable("The server cannot reach its database. Push again."))
            except HTTPException as error:
                response = _error(request, Refusal(error.detail), error.status_code)
            response.headers.update(VERSION)
            return response

        return answer


def _error(request: Request, refusal: Refusal | Outage, status: int | None = None) -> Response:
    status, path = status or refusal.status, request.url.path
    if request.method == "HEAD" and status == 403:  # containerd would stop here, where no body can give the reason
        status = 404
    thing = "BLOB_UPLOAD" if "/blobs/uploads/" in path else "BLOB" if "/blobs/" in path else "MANIFEST"
    code = CAUSES.get(type(refusal)) or CODES.get(status, "DENIED").format(thing=thing)
    headers = {"WWW-Authenticate": 'Basic realm="Sequester"'} if status == 401 else getattr(refusal, "headers", {})
    body = {"errors": [{"code": code, "message": str(refusal)}]}
    return JSONResponse(body, {409: 416, 422: 400}.get(status, status), headers)


router = APIRouter(prefix="/v2", route_class=_Route, include_in_schema=False)


async def _token(login: Annotated[HTTPBasicCredentials | None, Depends(HTTPBasic(auto_error=False))]) -> str:
    if login is None:
        raise Unauthenticated("Run `docker login HOST` with any user name, and your team's token as the password.")
    return login.password


Token = Annotated[str, Depends(_token)]
Repository = Annotated[str, Path(pattern=r"^[a-z0-9]+([._/-]+[a-z0-9]+)*$", max_length=200)]
Reference = Annotated[str, Path(pattern=DIGEST + r"|^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$")]


async def _pusher(challenge: Name, name: Repository, token: Token) -> Caller:
    try:
        return await in_transaction(lambda db: identify(db, challenge, token).as_participant())
    except NotFound as error:  # a client takes a 404 for a blob that it has yet to send
        raise HTTPException(403, f"{error} {NAMING}") from error


Pusher = Annotated[Caller, Depends(_pusher)]


async def _upload(upload: Name, caller: Pusher) -> Upload:
    return await in_transaction(lambda db: uploads.get(db, caller.owner, upload))


OwnUpload = Annotated[Upload, Depends(_upload)]


@router.get("/")
@router.get("")
def sign_in(token: Token, db: Db) -> Response:
    accounts.authenticate(db, token)
    return JSONResponse({})


@router.post(REPOSITORY + "/blobs/uploads/")
async def start_blob(
    request: Request,
    caller: Pusher,
    mount: Annotated[str | None, Query(pattern=r"^[a-z0-9:]*$")] = None,
    digest: Annotated[str | None, Query(pattern=DIGEST)] = None,
) -> Response:
    if mount and await _size(caller, mount) is not None:
        return _created(request, "blobs", mount)
    rates.spend("upload", caller.owner)
    upload = await in_transaction(lambda db: uploads.start(db, caller, 0))
    return await finish_blob(request, upload.name, caller, digest) if digest else _progress(request, upload, 202)


@router.get(UPLOAD)
async def blob_progress(request: Request, upload: OwnUpload) -> Response:
    return _progress(request, upload, 204)


@router.patch(UPLOAD)
async def continue_blob(request: Request, upload: OwnUpload, caller: Pusher) -> Response:
    await _append(request, upload, caller)
    return _progress(request, upload, 202)


@router.put(UPLOAD)
async def finish_blob(
    request: Request, upload: Name, caller: Pusher, digest: Annotated[str, Query(pattern=DIGEST)]
) -> Response:
    with suppress(NotFound):  # this request may have been here before, which `pushes.finish_blob` knows
        await _append(request, await _upload(upload, caller), caller)
    await in_thread(caller.owner, partial(pushes.finish_blob, caller, upload, digest.removeprefix("sha256:")))
    return _created(request, "blobs", digest)


@router.delete(UPLOAD)
async def abandon_blob(upload: OwnUpload) -> Response:
    await in_transaction(lambda db: uploads.discard(db, upload))
    return Response(status_code=204)


@router.api_route(REPOSITORY + "/blobs/{digest}", methods=["GET", "HEAD"])
async def get_blob(request: Request, digest: Annotated[str, Path(pattern=DIGEST)], caller: Pusher) -> Response:
    if (size := await _size(caller, digest)) is None:
        raise NotFound("Your team has sent no such blob.")
    if request.method == "HEAD":
        return Response(headers={"Content-Length": str(size), "Docker-Content-Digest": digest})
    return await in_thread(caller.owner, partial(_file, digest.removeprefix("sha256:"), "application/octet-stream"))


@router.put(REPOSITORY + "/manifests/{reference}")
async def put_manifest(
    request: Request,
    name: Repository,
    reference: Reference,
    caller: Pusher,
    content_type: Annotated[str, Header()] = "",
) -> Response:
    work = partial(pushes.put_manifest, caller, name, reference, await request.body(), content_type)
    return _created(request, "manifests", f"sha256:{await in_thread(caller.owner, work)}")


@router.api_route(REPOSITORY + "/manifests/{reference}", methods=["GET", "HEAD"])
def get_manifest(name: Repository, reference: Reference, caller: Pusher, db: Db) -> Response:
    found = pushes.manifest(db, caller.owner, name, reference)
    return _file(found.digest, found.media_type)


@router.api_route("/{rest:path}", methods=["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"])
async def anything_else(request: Request, _: Token) -> Response:
    if request.method == "DELETE" and request.url.path.split("/")[-2] in ("manifests", "blobs"):
        raise HTTPException(405, "Delete an image with `sequester images delete CHALLENGE NAME:TAG`.")
    raise HTTPException(403 if request.method in ("POST", "PUT") else 404, f"This registry lacks that. {NAMING}")


async def _size(caller: Caller, digest: str) -> int | None:
    return await in_transaction(lambda db: pushes.blob_size(db, caller, digest.removeprefix("sha256:")))


async def _append(request: Request, upload: Upload, caller: Caller) -> None:
    stated = request.headers.get("content-range", "").removeprefix("bytes ").partition("-")[0]
    at = uploads.offset(upload)
    if stated and stated != str(at):
        raise Conflict(f"The upload is at byte {at}.")

    async def lengthen(needed: int) -> int:
        return await in_transaction(lambda db: uploads.lengthen(db, caller, upload.name, needed))

    try:
        ended = await receive(request, upload, at, lengthen)
    except (TooLarge, Unavailable):
        await abandon_blob(upload)
        raise
    # Clients that state no range start a broken layer afresh, so its bytes would only fill the team's storage.
    await in_transaction(lambda db: uploads.end_here(db, upload) if ended or stated else uploads.discard(db, upload))
    if not ended:
        raise Unavailable("The connection broke before the layer was whole. Push again.")


def _file(blob: str, media_type: str) -> Response:
    return FileResponse(store().path(blob), media_type=media_type, headers=_headers(blob))


def _headers(blob: str) -> dict[str, str]:
    # The file's own times would tell when another team sent the same bytes.
    return {"Docker-Content-Digest": f"sha256:{blob}", "ETag": f'"sha256:{blob}"', "Last-Modified": EPOCH}


def _place(request: Request) -> str:
    return "/v2/{challenge}/{name}".format_map(request.path_params)


def _created(request: Request, kind: str, digest: str) -> Response:
    headers = {"Location": f"{_place(request)}/{kind}/{digest}", "Docker-Content-Digest": digest}
    return Response(status_code=201, headers=headers)


def _progress(request: Request, upload: Upload, status: int) -> Response:
    headers = {"Location": f"{_place(request)}/blobs/uploads/{upload.name}", "Docker-Upload-UUID": upload.name}
    return Response(status_code=status, headers=headers | {"Range": f"0-{max(uploads.offset(upload) - 1, 0)}"})
