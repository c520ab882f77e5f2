"""Sends files: by tus, so that a broken connection resumes, and by hash, so that nothing is sent twice."""

import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from sequester.client.connection import Connection, ServerRefusal
from sequester.errors import Refusal, Unavailable

Progress = Callable[[int, int], None]  # done, total
TUS = {"Tus-Resumable": "1.0.0"}
BYTES = TUS | {"Content-Type": "application/offset+octet-stream"}
SMALL = 4 << 20
REQUEST = 256 << 20
BUNDLE_BYTES, BUNDLE_FILES = 64 << 20, 2000


def quiet(done: int, total: int) -> None:
    pass


class Uploader:
    def __init__(self, connection: Connection, challenge: str) -> None:
        """`challenge` is its path in the API."""
        self.connection, self.challenge = connection, challenge

    def upload(self, file: Path, key: str | None = None, progress: Progress = quiet) -> str:
        """The upload's name. With `key`, the hash of the content, it goes on from where an earlier call stopped."""
        size = file.stat().st_size
        headers = {"Upload-Length": str(size)}
        if size <= SMALL:
            options = {"headers": BYTES | headers, "content": file.read_bytes()}
        else:
            options = {"headers": TUS | headers | ({"Upload-Key": key} if key else {})}
        started = self.connection.request("POST", f"{self.challenge}/uploads", **options)
        name = started.headers["Location"].rpartition("/")[2]
        self._continue(f"{self.challenge}/uploads/{name}", file, int(started.headers["Upload-Offset"]), progress)
        return name

    def _continue(self, path: str, file: Path, offset: int, progress: Progress) -> None:
        size, pauses = file.stat().st_size, self.connection.pauses()
        while offset < size:
            headers, content = BYTES | {"Upload-Offset": str(offset)}, _chunks(file, offset, size, progress)
            try:
                answer = self.connection.once("PATCH", path, headers=headers, content=content)
            except (Unavailable, ServerRefusal) as error:
                if error.status not in (409, 503) or (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)
                answer = self.connection.request("HEAD", path, headers=TUS)
            if (reached := int(answer.headers["Upload-Offset"])) > offset:
                pauses = self.connection.pauses()
            offset = reached
        progress(size, size)

    def missing(self, blobs: list[str]) -> list[str]:
        path = f"{self.challenge}/blobs/missing"
        some = (blobs[start : start + 10_000] for start in range(0, len(blobs), 10_000))
        return [blob for each in some for blob in self.connection.post(path, {"blobs": each})["blobs"]]

    def send_blobs(self, files: Mapping[str, Path], progress: Progress = quiet) -> None:
        """Sends those of the files, which are by hash, that the server lacks. Small ones travel in bundles."""
        sizes = {blob: files[blob].stat().st_size for blob in self.missing(list(files))}
        sent, total = 0, sum(sizes.values())
        for parcel in _parcels(sizes):

            def report(done: int, _: int, before: int = sent) -> None:
                progress(min(before + done, total), total)

            if set(self._send({blob: files[blob] for blob in parcel}, report)) != set(parcel):
                raise Refusal(f"{files[parcel[0]]} or a file near it changed while it was being sent. Try again.")
            sent += sum(sizes[blob] for blob in parcel)

    def _send(self, files: dict[str, Path], progress: Progress) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            key, file = next(iter(files.items())) if len(files) == 1 else (None, Path(folder, "bundle.tar"))
            if key is None:
                with tarfile.open(file, "w", dereference=True) as bundle:
                    for blob, path in files.items():
                        bundle.add(path, blob)
            body = {"upload": self.upload(file, key, progress), "bundle": key is None}
        try:
            return list(self.connection.post(f"{self.challenge}/blobs", body)["blobs"])
        except ServerRefusal as refusal:
            if refusal.status != 404:
                raise
        # The upload is gone, so an earlier try of this request got through and only its answer was lost.
        return list(files.keys() - self.missing(list(files)))


def _chunks(file: Path, offset: int, size: int, progress: Progress) -> Iterator[bytes]:
    with file.open("rb") as source:
        source.seek(offset)
        while source.tell() < min(size, offset + REQUEST):
            if not (chunk := source.read(1 << 20)):
                raise Refusal(f"{file} changed while it was being sent. Try again.")
            yield chunk
            progress(source.tell(), size)


def _parcels(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    bundle: list[str] = []
    weight = 0
    for blob, size in sizes.items():
        if size > SMALL:
            yield [blob]
            continue
        bundle.append(blob)
        if (weight := weight + size) >= BUNDLE_BYTES or len(bundle) == BUNDLE_FILES:
            yield bundle
            bundle, weight = [], 0
    if bundle:
        yield bundle
