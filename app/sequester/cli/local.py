"""`sequester try`: the server's sandbox, judges and metrics, on local data and with no server."""

import os
from pathlib import Path
from typing import Annotated

import typer

from sequester.cli.host import Device
from sequester.cli.output import Json, print_cells
from sequester.cli.submit import Command


def model_cache() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sequester", "models")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def try_locally(
    file: Annotated[Path, typer.Argument(metavar="challenge.toml")],
    phase: Annotated[str, typer.Argument(metavar="TRACK/PHASE")],
    what: Annotated[str, typer.Argument(help="A local image, an image archive, predictions, or baseline:NAME.")],
    command: Command = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Score an entry on this machine, with no server."""
    from sequester.cli.trial import trial

    print_cells(trial(file, phase, what, command, device), as_json)
