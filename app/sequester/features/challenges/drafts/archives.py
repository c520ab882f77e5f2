"""Unpacks an organizer's zip or tar file into blobs by path."""

import tarfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from sequester.datasets import bundles
from sequester.datasets.findings import Findings
from sequester.datasets.folders import is_litter
from sequester.errors import Problems, Refusal, TooLarge
from sequester.storage.store import Batch, Store

MAX_ZIPPED_FILE = 1 << 30  # it is inflated in memory
MAX_NAME = 1000
TOO_MANY = f"One upload may hold {bundles.MAX_FILES:,} files. Send its folders one at a time."


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    content: Callable[[], bytes | IO[bytes]]
    problem: str | None = None


@contextmanager
def opened(file: Path) -> Iterator[list[Member]]:
    with ExitStack() as stack:
        try:
            members = _zipped(file, stack) if bundles.is_zip(file) else _tarred(file, stack)
            yield members
        except tarfile.TarError as error:
            raise Refusal(f"This is not a whole zip or uncompressed tar file: {error}.") from error


def _zipped(file: Path, stack: ExitStack) -> list[Member]:
    try:
        entries = stack.enter_context(bundles.entries(file))
    except TooLarge:
        raise TooLarge(TOO_MANY) from None
    large = "A file in a zip may have 1 GiB. Upload this one by itself, or in its folder."
    return [Member(each.name, each.size, each.read, large if each.size > MAX_ZIPPED_FILE else None) for each in entries]


def _tarred(file: Path, stack: ExitStack) -> list[Member]:
    archive, members = stack.enter_context(tarfile.open(file, "r:")), []  # noqa: SIM115
    for number, each in enumerate(archive):
        if number >= bundles.MAX_FILES:
            raise TooLarge(TOO_MANY)
        name = each.name.removeprefix("./")
        if not each.isdir() and not is_litter(name.replace("../", "")):
            odd = None if each.isreg() and not each.issparse() else "It is a link or a device. Pack the file itself."
            members.append(
                Member(name, each.size, cast(Callable[[], IO[bytes]], partial(archive.extractfile, each)), odd)
            )
    return members


def check(members: list[Member], limit: int) -> None:
    if not members:
        raise Refusal("The upload holds no file.")
    if (size := sum(each.size for each in members)) > limit:
        raise TooLarge(f"Unpacked, the upload has {size:,} bytes, and the limit is {limit:,}. Send it in parts.")
    times = Counter(each.name for each in members)
    parents = {name.rpartition("/")[0] for name in times if len(name) <= MAX_NAME}
    folders = {str(each) for parent in parents for each in PurePosixPath(parent, "_").parents}
    problems = []
    for each in members:
        twice = "Two files or folders have that name." if times[each.name] > 1 or each.name in folders else None
        if problem := each.problem or name_problem(each.name) or twice:
            problems.append(f"{each.name[:200]!r}: {problem}")
    if problems:
        raise Problems(list(dict.fromkeys(problems)))


def name_problem(name: str) -> str | None:
    parts = name.split("/")
    if any(part in ("", ".", "..") for part in parts):
        return "Its path leads out of the upload. Pack the folder itself, with relative paths."
    if any(character < " " or "\ud800" <= character <= "\udfff" for character in name):
        return "Its name is not plain UTF-8 text. Rename it."
    if len(name) > MAX_NAME or any(len(part.encode()) > 255 for part in parts):
        return "Its name is too long. Rename it."
    return None


def stored(members: list[Member], store: Store, progress: Callable[[int, int], None]) -> dict[str, str]:
    blobs, findings = {}, Findings()
    with Batch(store) as batch:
        for done, member in enumerate(members):
            progress(done, len(members))
            with findings.at(repr(member.name)):
                blobs[member.name] = batch.put(member.content())
    findings.stop_at_problems()
    return blobs


def arranged(blobs: dict[str, str], into: str | None) -> dict[str, str]:
    """Return the files by their path in the draft. A folder that holds challenge.toml becomes the root."""
    top = next(iter(blobs)).partition("/")[0] + "/"
    single = all(name.startswith(top) for name in blobs)
    if single and top + "challenge.toml" in blobs:
        return {name.removeprefix(top): blob for name, blob in blobs.items()}
    if single or not into or "challenge.toml" in blobs:
        return blobs
    return {f"{into}/{name}": blob for name, blob in blobs.items()}
