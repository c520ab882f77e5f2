"""`sequester try`: the server's sandbox, judges and metrics, on this machine."""

import os
from pathlib import Path
from typing import Annotated

import typer

from sequester.cli.host import Device
from sequester.cli.output import Json, print_cells
from sequester.cli.submit import Command, Outputs
from sequester.errors import Refusal


def model_cache() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sequester", "models")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def try_locally(
    arguments: Annotated[list[str], typer.Argument(metavar="[challenge.toml] TRACK WHAT")],
    command: Command = None,
    outputs: Outputs = None,
    server_split: Annotated[
        bool, typer.Option("--server-split", help="As an organizer: use the server's public and private parts.")
    ] = False,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Run an entry on this machine.

    `try CHALLENGE/TRACK IMAGE` runs an image on the server's public sample, under the track's limits.

    `try challenge.toml TRACK/PHASE WHAT` scores an image, predictions or baseline:NAME, with no server.
    """
    match arguments:
        case [track, image] if not (track.endswith(".toml") or server_split):
            from sequester.cli.try_sample import try_sample

            try_sample(track, image, command, outputs, device, as_json)
        case [file, phase, what] if outputs is None:
            from sequester.cli.try_phase import try_phase

            print_cells(try_phase(Path(file), phase, what, command, device, server_split=server_split), as_json)
        case _:
            raise Refusal(
                "Write `sequester try CHALLENGE/TRACK IMAGE [--outputs DIR]`, "
                "or `sequester try challenge.toml TRACK/PHASE WHAT`."
            )
