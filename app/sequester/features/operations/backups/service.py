"""A backup folder holds `blobs/`, which all its snapshots share, and `snapshots/MOMENT/`, one for each backup."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from sequester.errors import NotFound, Problems, Refusal
from sequester.features.operations.backups import blobs, records
from sequester.infra.blobs import store
from sequester.infra.database import now, reached
from sequester.infra.schema import known_revisions, revision_of
from sequester.infra.settings import settings
from sequester.storage.locks import locked
from sequester.storage.store import Store, file_hash, flush

FORMAT = 1
MANIFEST = "manifest.json"
BLOBS = "blobs.json"


@dataclass(frozen=True)
class Manifest:
    format: int
    revision: str
    tables: dict[str, records.Dump]
    blobs: str  # the hash of the list of blobs


@dataclass(frozen=True)
class Summary:
    snapshot: str
    rows: int
    blobs: int
    copied: int
    damaged: list[str]


def back_up(folder: Path, *, check: bool = False) -> Summary:
    """Add a snapshot to the folder. With `check`, the blobs that earlier backups left there are read again."""
    with reached() as connection:
        if revision_of(connection) is None:
            raise NotFound(f"There is no installation to back up in {settings().folder()}. Give its --home.")
    if folder.resolve().is_relative_to(settings().folder().resolve()):
        raise Refusal(f"{folder} is inside the home, and would be lost with it. Choose a folder on another disk.")
    (folder / "snapshots").mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(folder / "snapshots"):
        kept, unfinished = Store(folder / "blobs", durable=True), folder / "snapshots" / "unfinished"
        for scratch in (kept.incoming, unfinished):
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
        damaged = blobs.set_aside_damaged(kept) if check else []
        manifest, listed, copied = _capture(unfinished, kept)
        (unfinished / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        flush([*unfinished.rglob("*"), unfinished])
        whole = unfinished.rename(unfinished.with_name(f"{now():%Y-%m-%dT%H%M%S.%fZ}"))
        flush([whole.parent, folder])
    return Summary(whole.name, _rows(manifest), listed, copied, damaged)


def restore(folder: Path, snapshot: str | None = None, *, skip_damaged: bool = False) -> Summary:
    """Restore a snapshot, by default the latest. The records come last, so an interrupted restore can be run again."""
    chosen = _choose(folder, snapshot)
    manifest = _checked(chosen)
    with reached() as connection:
        records.require_empty(connection)
        if manifest.revision not in known_revisions(connection):
            raise Refusal(f"The backup has schema {manifest.revision}, from a later Sequester. Upgrade this one.")
    kept, listed = Store(folder / "blobs"), msgspec.json.decode((chosen / BLOBS).read_bytes(), type=dict[str, int])
    copied = blobs.copy(listed, kept, store())
    if (damaged := sorted(copied.missing + copied.damaged)) and not skip_damaged:
        advice = "Nothing was restored. Replace these from another copy, or go on without them with --skip-damaged."
        raise Problems([advice, *(f"{kept.path(blob)} is missing or damaged." for blob in damaged)])
    records.read(chosen / "tables", manifest.revision, manifest.tables)
    return Summary(chosen.name, _rows(manifest), len(listed), copied.new, damaged)


def _capture(unfinished: Path, kept: Store) -> tuple[Manifest, int, int]:
    """Copy the records, and then the blobs.

    A blob is stored before a record names it, and is kept for the grace period afterwards. So none is missed, unless
    copying takes longer than that. Then this starts again, with less to copy.
    """
    (unfinished / "tables").mkdir()
    new = 0
    while True:
        began = time.monotonic()
        revision, tables = records.write(unfinished / "tables")
        listed = blobs.sizes(store())
        copied = blobs.copy(listed, store(), kept)
        new += copied.new
        if time.monotonic() - began < settings().grace_seconds:
            break
    if copied.damaged:
        advice = "No backup was made. Replace these in the installation's store from an earlier backup, or remove them."
        raise Problems([advice, *(f"Blob {blob} does not match its hash." for blob in copied.damaged)])
    for cleaned_up in copied.missing:
        del listed[cleaned_up]
    (unfinished / BLOBS).write_bytes(msgspec.json.encode(listed))
    return Manifest(FORMAT, revision, tables, file_hash(unfinished / BLOBS)), len(listed), new


def _choose(folder: Path, snapshot: str | None) -> Path:
    whole = sorted(folder.glob("snapshots/*Z"))
    if not whole:
        raise NotFound(f"{folder} holds no finished backup. Give the folder that `sequester backup` was given.")
    if snapshot and snapshot not in (names := [path.name for path in whole]):
        raise NotFound(f"{folder} has no snapshot {snapshot}. The latest are {', '.join(names[-5:])}.")
    return folder / "snapshots" / snapshot if snapshot else whole[-1]


def _checked(snapshot: Path) -> Manifest:
    advice = "Copy the backup again, or choose another with --snapshot."
    try:
        fields = msgspec.json.decode((snapshot / MANIFEST).read_bytes(), type=dict[str, Any])
        if fields.get("format") != FORMAT:
            raise Refusal(f"The backup has format {fields.get('format')}, and this version reads {FORMAT}. Upgrade it.")
        manifest = msgspec.convert(fields, Manifest)
    except (FileNotFoundError, msgspec.DecodeError) as error:
        raise Refusal(f"{snapshot / MANIFEST} is missing or damaged. {advice}") from error
    hashes = {f"tables/{name}": dump.hash for name, dump in manifest.tables.items()} | {BLOBS: manifest.blobs}
    for name, expected in hashes.items():
        if not (snapshot / name).is_file() or file_hash(snapshot / name) != expected:
            raise Refusal(f"{snapshot / name} is missing or damaged. {advice}")
    return manifest


def _rows(manifest: Manifest) -> int:
    return sum(dump.rows for dump in manifest.tables.values())
