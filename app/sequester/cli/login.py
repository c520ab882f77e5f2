"""Which server the commands talk to, and as whom."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sequester.cli.output import say
from sequester.errors import Refusal

if TYPE_CHECKING:
    from sequester.client import Client

PhaseName = Annotated[str, typer.Argument(metavar="CHALLENGE/TRACK/PHASE")]


def _saved_file() -> Path:
    return Path(typer.get_app_dir("sequester"), "login.json")


def connect() -> "Client":
    from sequester.client import Client

    saved = json.loads(_saved_file().read_text()) if _saved_file().exists() else {}
    url = os.environ.get("SEQUESTER_URL", "").rstrip("/") or saved.get("url")
    if not url:
        raise Refusal("No server is set. Run `sequester login URL`, or set SEQUESTER_URL.")
    # A saved token goes only to the server that it was saved for.
    return Client(url, os.environ.get("SEQUESTER_TOKEN") or (saved["token"] if url == saved.get("url") else None))


def login(
    url: str,
    token: Annotated[str | None, typer.Option(envvar="SEQUESTER_TOKEN", help="Asked for if it is not given.")] = None,
) -> None:
    """Save a server's address and your token."""
    from sequester.client import Client

    if token is None:
        token = typer.prompt("Token", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    client = Client(url, token.strip())
    name = client.get("/me")["name"]
    file = _saved_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(mode=0o600)
    file.write_text(json.dumps({"url": client.url, "token": token.strip()}))
    say(f"Signed in to {client.url} as {name}.")
