"""Sends files: by tus, so that a broken connection resumes, and by hash, so that nothing is sent twice."""

import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from sequester.client.connection import Connection, ServerRefusal
from sequester.containers.parts import Part, Unsent, hash_of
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
        """Prepare uploads to the challenge whose API path is `challenge`."""
        self.connection, self.challenge = connection, challenge

    def upload(self, file: Path | Part, key: str | None = None, progress: Progress = quiet) -> str:
        """Upload a file and return the upload's name. An earlier try is resumed by `key`, the hash of the content."""
        part = _part(file)
        headers = {"Upload-Length": str(part.size)}
        if part.size <= SMALL:
            options = {"headers": BYTES | headers, "content": part.read()}
        else:
            options = {"headers": TUS | headers | {"Upload-Key": key or hash_of(part.chunks())}}
        started = self.connection.request("POST", f"{self.challenge}/uploads", **options)
        name = started.headers["Location"].rpartition("/")[2]
        self._continue(f"{self.challenge}/uploads/{name}", part, int(started.headers["Upload-Offset"]), progress)
        return name

    def _continue(self, path: str, part: Part, offset: int, progress: Progress) -> None:
        size, pauses = part.size, self.connection.pauses()
        while offset < size:
            headers, content = BYTES | {"Upload-Offset": str(offset)}, _chunks(part, offset, progress)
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

    def missing(self, blobs: list[str], kind: str = "blobs") -> list[str]:
        path = f"{self.challenge}/{kind}/missing"
        some = (blobs[start : start + 10_000] for start in range(0, len(blobs), 10_000))
        return [blob for each in some for blob in self.connection.post(path, {"blobs": each})["blobs"]]

    def send_blobs(self, files: Mapping[str, Path | Part], progress: Progress = quiet, kind: str = "blobs") -> None:
        """Send the files, given by hash, that the server lacks. Small ones are sent in bundles."""
        parts = {blob: _part(files[blob]) for blob in self.missing(list(files), kind)}
        sizes = {blob: part.size for blob, part in parts.items()}
        sent, total = 0, sum(sizes.values())
        for batch in _batchs(sizes):

            def report(done: int, _: int, before: int = sent) -> None:
                progress(min(before + done, total), total)

            if set(self._send({blob: parts[blob] for blob in batch}, report)) != set(batch):
                raise Refusal(f"{parts[batch[0]].file} or a file near it changed while it was being sent. Try again.")
            sent += sum(sizes[blob] for blob in batch)

    def send_image(self, image: Unsent, progress: Progress = quiet) -> str:
        self.send_blobs(image.parts, progress, "images")
        parts = {"config": image.config, "layers": image.layers}
        return str(self.connection.post(f"{self.challenge}/images", parts)["digest"])

    def _send(self, parts: dict[str, Part], progress: Progress) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            key, file = next(iter(parts.items())) if len(parts) == 1 else (None, _bundle(parts, Path(folder, "bundle")))
            body = {"upload": self.upload(file, key, progress), "bundle": key is None}
        return list(self.connection.post(f"{self.challenge}/blobs", body)["blobs"])


def _part(file: Path | Part) -> Part:
    return Part.whole(file) if isinstance(file, Path) else file


def _bundle(parts: Mapping[str, Part], path: Path) -> Part:
    from sequester.containers.build import END, member

    with path.open("wb") as bundle:
        for blob, part in parts.items():
            bundle.writelines(member(blob, part.size, part.chunks()))
        bundle.write(END)
    return Part.whole(path)


def _chunks(part: Part, offset: int, progress: Progress) -> Iterator[bytes]:
    last = offset + REQUEST
    for chunk in part.chunks(offset):
        yield chunk
        progress(offset := offset + len(chunk), part.size)
        if offset >= last:
            return


def _batchs(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    bundle: list[str] = []
    batch_size = 0
    for blob, size in sizes.items():
        if size > SMALL:
            yield [blob]
            continue
        bundle.append(blob)
        if (batch_size := batch_size + size) >= BUNDLE_BYTES or len(bundle) == BUNDLE_FILES:
            yield bundle
            bundle, batch_size = [], 0
    if bundle:
        yield bundle
