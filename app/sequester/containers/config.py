"""The parts of an OCI image config that Sequester reads. All others are dropped before an engine sees the image."""

from pathlib import Path
from typing import TypeVar

import msgspec

from sequester.containers.parts import Part
from sequester.errors import Refusal

T = TypeVar("T")
MAX_DOCUMENT = 4 << 20
PLATFORM = "linux/amd64"


class Process(msgspec.Struct, rename="pascal"):
    entrypoint: list[str] | None = None
    cmd: list[str] | None = None
    env: list[str] | None = None
    working_dir: str | None = None
    user: str | None = None

    @property
    def variables(self) -> dict[str, str]:
        return {name: value for name, _, value in (line.partition("=") for line in self.env or []) if name}


class RootFS(msgspec.Struct):
    diff_ids: list[str] | None = None


class Config(msgspec.Struct):
    os: str = "unknown"
    architecture: str = "unknown"
    config: Process | None = None
    rootfs: RootFS = msgspec.field(default_factory=RootFS)

    @property
    def platform(self) -> str:
        return f"{self.os}/{self.architecture}"

    @property
    def process(self) -> Process:
        return self.config or Process()


def read_config(path: Path) -> Config:
    return read_document(Part.whole(path), Config, "config")


def read_document(part: Part, kind: type[T], what: str) -> T:
    if part.size > MAX_DOCUMENT:
        raise Refusal(f"The image's {what} is over {MAX_DOCUMENT >> 20} MB. Build the image again with docker build.")
    return parse_document(part.read(), kind, what)


def parse_document(content: bytes, kind: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise Refusal(f"The image's {what} cannot be read ({error}). Build and save the image again.") from error


def wrong_platform(found: str) -> Refusal:
    return Refusal(
        f"The image is for {found[:80]}, and runs need {PLATFORM}. "
        f"Build it with `docker build --platform {PLATFORM}`, then send it again."
    )
