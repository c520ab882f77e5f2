"""An organizer's commands, apart from `apply`."""

from typing import Annotated

import typer

from sequester.cli.host import print_token
from sequester.cli.login import PhaseName, connect
from sequester.cli.output import Json, print_json, say

team = typer.Typer(help="Teams, as their organizer.", no_args_is_help=True)


@team.command("create")
def create_team(challenge: str, name: str, as_json: Json = False) -> None:
    """Add an approved team, and print its token."""
    print_token(connect().create_team(challenge, name)["token"], as_json)


@team.command()
def grant(
    phase: PhaseName,
    name: str,
    submissions: Annotated[int, typer.Option(help="More submissions, today and in all.")] = 0,
    failures: Annotated[int, typer.Option(help="More failures on secret images.")] = 0,
) -> None:
    """Give a team more quota."""
    quota = connect().grant(phase, name, submissions=submissions, failures=failures)
    say(f"{name} has {quota['submissions_left']} submissions and {quota['failures_left']} failures left.")


def reveal(phase: PhaseName, as_json: Json = False) -> None:
    """Publish a phase's results in full. This closes the phase, and cannot be undone."""
    revealed = connect().reveal(phase)
    if as_json:
        print_json(revealed)
    else:
        say(f"{phase} is revealed.")
