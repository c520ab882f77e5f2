"""The commands that act on an installation's data as a whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sequester.cli.host import Home, settle_in
from sequester.cli.output import Json, print_json, say
from sequester.errors import Refusal

Folder = Annotated[Path, typer.Argument(metavar="DIR")]


def migrate(home: Home = None) -> None:
    """Bring the database's schema up to date."""
    settle_in(home)
    from sequester.infra import migrate as migrations
    from sequester.infra.database import reached
    from sequester.infra.schema import known_revisions, revision_of

    with reached() as connection:
        found, known = revision_of(connection), known_revisions(connection)
    if found and found not in known:
        raise Refusal(f"The database has schema {found}, from a later Sequester. Upgrade this one.")
    migrations.migrate()
    say(f"The database has schema {known[0]}.")


def backup(
    folder: Folder,
    home: Home = None,
    check: Annotated[bool, typer.Option("--check", help="Read the blobs already in DIR, and fix them.")] = False,
    as_json: Json = False,
) -> None:
    """Add a snapshot of the records and blobs to a folder. The server may be running."""
    settle_in(home)
    from sequester.features.operations.backups.service import back_up

    with _on_disk(folder):
        made = back_up(folder, check=check)
    for blob in made.damaged:
        say(f"Blob {blob} was damaged in the backup. It was copied again if the installation still has it.")
    say(f"Snapshot {made.snapshot}: {made.rows:,} rows and {made.blobs:,} blobs, of which {made.copied:,} were new.")
    if as_json:
        print_json(asdict(made))


def restore(
    folder: Folder,
    home: Home = None,
    snapshot: Annotated[str | None, typer.Option(help="One of DIR/snapshots.", show_default="the latest")] = None,
    skip_damaged: Annotated[bool, typer.Option("--skip-damaged", help="Go on without blobs that are lost.")] = False,
    as_json: Json = False,
) -> None:
    """Fill an empty installation from a backup, whichever database and store each of them has."""
    settle_in(home)
    from sequester.features.challenges.revisions.upgrades import upgrade_all
    from sequester.features.operations.backups import service

    with _on_disk(folder):
        done = service.restore(folder, snapshot, skip_damaged=skip_damaged)
    upgrade_all()  # for workers that are already running
    for blob in done.damaged:
        say(f"Blob {blob} is lost.")
    say(f"Restored snapshot {done.snapshot}: {done.rows:,} rows and {done.blobs - len(done.damaged):,} blobs.")
    if as_json:
        print_json(asdict(done))


@contextmanager
def _on_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"Cannot use {error.filename or folder}: {error.strerror}. Fix that and try again.") from error
