"""The images that a server keeps: a team's own, and the bases that organizers offer."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sequester.cli.login import connect
from sequester.cli.output import Json, print_answer, print_json, print_table, say
from sequester.cli.progress import step
from sequester.cli.submit import unused

images = typer.Typer(help="Your images on the server.", no_args_is_help=True)
bases = typer.Typer(help="Images to build on with `submit --base`.", no_args_is_help=True)


def _size(size: int) -> str:
    from pydantic import ByteSize

    return ByteSize(size).human_readable(separator=" ")


def _say_storage(storage: dict[str, Any]) -> None:
    say(f"You use {_size(storage['used'])}" + (f" of {_size(storage['limit'])}." if storage["limit"] else "."))


@images.command("list")
def list_images(challenge: str, as_json: Json = False) -> None:
    """List your images, and the storage that they take."""
    client = connect()
    listed, storage = client.images(challenge), client.storage(challenge)
    if as_json:
        print_json({"items": listed, "storage": storage})
        return
    rows = ([each["digest"], " ".join(each["tags"]), _size(each["size"]), each["created_at"]] for each in listed)
    print_table(("digest", "tags", "size", "sent"), rows)
    _say_storage(storage)


@images.command()
def delete(challenge: str, image: Annotated[str, typer.Argument(help="Its digest, or NAME:TAG.")]) -> None:
    """Delete an image, with all its tags."""
    client = connect()
    client.delete_image(challenge, image)
    _say_storage(client.storage(challenge))


@images.command()
def prune(challenge: str) -> None:
    """Drop your unfinished uploads, and layers that are in no image."""
    _say_storage(connect().prune(challenge))


@bases.command("list")
def list_bases(challenge: str, as_json: Json = False) -> None:
    """List the bases that a challenge offers."""
    listed = connect().bases(challenge)
    rows = ([each["name"], _size(each["size"]), each["digest"]] for each in listed)
    print_answer({"items": listed}, ("name", "size", "digest"), rows, as_json)


@bases.command()
def download(challenge: str, name: str, target: Annotated[Path | None, typer.Argument()] = None) -> None:
    """Save a base as an image archive, for Docker or Apptainer."""
    target = unused(target or Path(f"{name}.tar"))
    connect().download_base(challenge, name, target)
    say(f"Saved {target}.")


@bases.command()
def offer(
    challenge: str, name: str, what: Annotated[str, typer.Argument(help="A local or pushed image, or an archive.")]
) -> None:
    """As an organizer: let every team build on an image, and download it."""
    client = connect()
    with step(f"Sending {what}") as progress:
        client.offer_base(challenge, name, client.send_image(challenge, what, progress))
    say(f"{challenge} offers the base {name}.")


@bases.command()
def withdraw(challenge: str, name: str) -> None:
    """As an organizer: stop offering a base. Images that were built on it still run."""
    connect().withdraw_base(challenge, name)
    say(f"{name} is withdrawn.")
