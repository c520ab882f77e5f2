"""The files of a folder, a zip or a lone file, read within limits. Nothing is ever unpacked to disk."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sequester.datasets import text
from sequester.datasets.folders import files, is_litter
from sequester.errors import Refusal, TooLarge

MAX_FILES = 500_000
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


@dataclass(frozen=True, slots=True)
class BundleFile:
    name: str
    size: int
    read: Callable[[], bytes]


def starts_with(file: Path, *marks: bytes) -> bool:
    with file.open("rb") as start:
        return start.read(4096).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(marks)


def is_zip(path: Path) -> bool:
    return path.is_file() and starts_with(path, b"PK\3\4", b"PK\5\6")


@contextmanager
def entries(path: Path) -> Iterator[list[BundleFile]]:
    if not path.exists():
        raise Refusal(f"There is no file or folder {path}.")
    if not is_zip(path):
        yield [BundleFile(name, _size(file), partial(text.content, file)) for name, file in files(path).items()]
        return
    if _count_headers(path) > MAX_FILES:
        raise TooLarge(f"The zip holds more than {MAX_FILES:,} files. Send the predictions alone.")
    try:
        # macOS writes UTF-8 without saying so, which zipfile would read as DOS's code page.
        archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError as error:
        name = error.object.decode(errors="replace")[:200]
        raise Refusal(f"The name {name!r} in the zip is not UTF-8. Rename it with plain letters.") from None
    except DAMAGE as error:
        raise Refusal(f"The zip is damaged or cut short: {error}. Make it again.") from None
    with archive:
        named = ((member.filename.replace("\\", "/").removeprefix("./"), member) for member in archive.infolist())
        found = (
            BundleFile(name, member.file_size, partial(_unzip, archive, member))
            for name, member in named
            if name and not name.endswith("/") and not is_litter(name.replace("../", ""))
        )
        yield sorted(found, key=lambda entry: entry.name)


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError as error:
        raise Refusal(f"{file.name} cannot be read: {error.strerror}.") from None


def _count_headers(path: Path) -> int:
    """Count the zip's file headers, before zipfile builds an object for each. The count that a zip states of itself is
    not binding.
    """
    with path.open("rb") as file:
        return sum(chunk.count(b"PK\1\2") for chunk in iter(partial(file.read, 1 << 22), b""))


def _unzip(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.flag_bits & 1:
        raise Refusal("It is encrypted. Make the zip without a password.")
    # zipfile bounds what one read inflates only for these two.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal("It is not compressed with Deflate. Make the zip with the usual settings.")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except DAMAGE as error:
        raise Refusal(f"The zip is damaged here: {error}. Make it again.") from None
