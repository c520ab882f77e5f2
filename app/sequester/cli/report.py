"""`sequester report`."""

from pathlib import Path
from typing import Annotated

import typer

from sequester.cli.login import connect
from sequester.cli.output import Json, say, tell
from sequester.cli.progress import request_and_wait
from sequester.errors import Refusal


def report(
    challenge: str,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="By default CHALLENGE-report.")] = None,
    images: Annotated[
        list[str] | None, typer.Option(metavar="TRACK/PHASE[/ITEM]", help="Show a few of its images, or that item.")
    ] = None,
    confidential: Annotated[
        bool, typer.Option("--confidential", help="Include what the public may not see yet, marked as such.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write a challenge's results as a page, CSV, LaTeX tables and PDF figures."""
    import io
    import zipfile

    from sequester.client.api import challenge_path

    folder = folder or Path(f"{challenge}-report")
    # Files left from a confidential report must never be published with a later one.
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is there already. Remove it, or name a new folder.")
    client, path = connect(), f"{challenge_path(challenge)}/reports"
    made = request_and_wait(client, path, {"confidential": confidential, "images": images or []}, "Building the report")
    with zipfile.ZipFile(io.BytesIO(client.request("GET", f"{path}/{made['id']}/download").content)) as archive:
        try:
            archive.extractall(folder)
        except OSError as error:
            raise Refusal(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from error
        files = archive.namelist()
    for note in made["left_out"]:
        say(note)
    answer = {"id": made["id"], "folder": str(folder), "files": files, "left_out": made["left_out"]}
    tell(answer, f"Wrote {len(files)} files. Open {folder / 'report.html'}.", as_json)
