"""Untrusted tar streams, read in bounded memory.

`tarfile` reads an extension header of any stated size into memory, and does not give back the bytes of a header.
"""

import gzip
import io
import lzma
import posixpath
import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import zstandard

from sequester.storage.store import CHUNK

BLOCK = tarfile.BLOCKSIZE
MAX_EXTENSIONS = 1 << 20
EXTENSIONS = (tarfile.XHDTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)
BODILESS = (tarfile.LNKTYPE, tarfile.SYMTYPE, tarfile.CHRTYPE, tarfile.BLKTYPE, tarfile.DIRTYPE, tarfile.FIFOTYPE)
PAX_RECORD = re.compile(rb"(\d{1,7}) ([^=]+)=")


class Damaged(Exception):
    pass


@dataclass(frozen=True)
class TarMember:
    info: tarfile.TarInfo
    extensions: bytes  # the blocks before the header that hold long names and attributes
    header: bytes
    body: Iterator[bytes]  # valid until the next entry is read


@contextmanager
def decompressed(path: Path) -> Iterator[io.BufferedIOBase]:
    with path.open("rb") as file:
        magic = file.peek(6)
        stream: io.BufferedIOBase = file
        if magic.startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=file)
        elif magic.startswith(b"\xfd7zXZ\0"):
            stream = lzma.LZMAFile(file)  # noqa: SIM115
        elif re.match(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", magic):
            frames = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            stream = io.BufferedReader(frames)
        try:
            yield stream
        except (gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
            raise Damaged("its compressed data is cut short or corrupt") from error


def is_tar(start: bytes) -> bool:
    try:
        _parse(start[:BLOCK])
    except Damaged:
        return False
    return True


def entries(stream: io.BufferedIOBase) -> Iterator[TarMember]:
    extensions = bytearray()
    overrides: dict[bytes, bytes] = {}
    while (header := stream.read(BLOCK)).strip(b"\0"):
        info = _parse(header)
        if info.type in EXTENSIONS:
            if len(extensions) + info.size > MAX_EXTENSIONS:
                raise Damaged("a file has over 1 MB of headers")
            data = b"".join(_body(stream, info.size))
            extensions += header + data + padding(info.size)
            overrides |= _overrides(info.type, data)
            continue
        _apply(overrides, info)
        entry = TarMember(info, bytes(extensions), header, _body(stream, info.size))
        yield entry
        for _ in entry.body:
            pass
        extensions, overrides = bytearray(), {}


def padding(size: int) -> bytes:
    return bytes(-size % BLOCK)


def normal(name: str) -> str:
    return posixpath.normpath("/" + name.lstrip("/"))[1:]


def _parse(header: bytes) -> tarfile.TarInfo:
    try:
        info = tarfile.TarInfo.frombuf(header, "utf-8", "replace")
    except tarfile.HeaderError as error:
        raise Damaged("a tar header is cut short or corrupt") from error
    if info.size < 0:
        raise Damaged("a file has a negative size")
    return info


def _body(stream: io.BufferedIOBase, size: int) -> Iterator[bytes]:
    left = size
    while left:
        if not (chunk := stream.read(min(left, CHUNK))):
            raise Damaged("it ends in the middle of a file")
        left -= len(chunk)
        yield chunk
    stream.read(-size % BLOCK)


def _overrides(kind: bytes, data: bytes) -> dict[bytes, bytes]:
    if kind != tarfile.XHDTYPE:
        return {b"path" if kind == tarfile.GNUTYPE_LONGNAME else b"linkpath": data.rstrip(b"\0")}
    records, at = {}, 0
    while at < len(data):
        if not (match := PAX_RECORD.match(data, at)) or (end := at + int(match[1])) <= match.end():
            raise Damaged("an extended tar header is corrupt")
        records[match[2]] = data[match.end() : end - 1]
        at = end
    return records


def _apply(overrides: dict[bytes, bytes], info: tarfile.TarInfo) -> None:
    if info.type == tarfile.GNUTYPE_SPARSE or any(key.startswith(b"GNU.sparse.") for key in overrides):
        raise Damaged("it holds a sparse file, which can unpack to any size")
    if size := overrides.get(b"size"):
        if not re.fullmatch(rb"\d{1,18}", size):
            raise Damaged("a file's size is not a number")
        info.size = int(size)
    if info.type in BODILESS:
        info.size = 0
    info.name = normal(overrides.get(b"path", b"").decode(errors="replace") or info.name)
    info.linkname = overrides.get(b"linkpath", b"").decode(errors="replace") or info.linkname
