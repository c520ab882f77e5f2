"""An organizer's commands about submissions and phases."""

import sys
from typing import Annotated

import typer

from sequester.cli.login import PhaseName, connect
from sequester.cli.output import Json, print_answer, say, tell
from sequester.errors import Refusal

moderate = typer.Typer(help="Retry, cancel, hide or disqualify, as an organizer.", no_args_is_help=True)

Reason = Annotated[str, typer.Option(help="The team reads it.")]
OneSubmission = Annotated[int | None, typer.Option(metavar="ID")]
WholeTeam = Annotated[str | None, typer.Option(metavar="NAME")]
Moment = Annotated[str | None, typer.Option(help="As in 2027-03-01T23:59:59-12:00, or `none`.")]


@moderate.command()
def retry(submission: int, as_json: Json = False) -> None:
    """Run a failed submission again, at no quota and with its original time."""
    again = connect().once("POST", f"/submissions/{submission}/retry").json()
    tell(again, f"It runs again as submission {again['id']}.", as_json)


@moderate.command()
def cancel(submission: int, reason: Reason, as_json: Json = False) -> None:
    """Stop a submission, and give its quota back."""
    cancelled = connect().post(f"/submissions/{submission}/cancel", {"reason": reason})
    tell(cancelled, f"Submission {submission} is cancelled.", as_json)


@moderate.command()
def hide(
    challenge: str, reason: Reason, submission: OneSubmission = None, team: WholeTeam = None, as_json: Json = False
) -> None:
    """Keep a submission or a team off the boards."""
    _impose(challenge, {"kind": "hidden", "reason": reason, "submission": submission, "team": team}, as_json)


@moderate.command()
def disqualify(
    challenge: str, reason: Reason, submission: OneSubmission = None, team: WholeTeam = None, as_json: Json = False
) -> None:
    """Hide a team or a submission, and also stop it from submitting or from qualifying for a later phase."""
    _impose(challenge, {"kind": "disqualified", "reason": reason, "submission": submission, "team": team}, as_json)


def _impose(challenge: str, body: dict[str, object], as_json: bool) -> None:
    made = connect().post(_sanctions(challenge), body)
    tell(made, f"Done. `sequester moderate undo {challenge} {made['id']}` takes it back.", as_json)


@moderate.command("list")
def list_sanctions(challenge: str, as_json: Json = False) -> None:
    """Show what is hidden or disqualified."""
    sanctions, keys = list(connect().pages(_sanctions(challenge))), ("id", "kind", "team", "submission", "reason")
    print_answer(sanctions, keys, ([each[key] for key in keys] for each in sanctions), as_json)


@moderate.command()
def undo(challenge: str, sanction: Annotated[int, typer.Argument(help="Its id, from `list`.")]) -> None:
    """Put back what was hidden or disqualified."""
    connect().request("DELETE", f"{_sanctions(challenge)}/{sanction}")
    say("It counts again.")


def _sanctions(challenge: str) -> str:
    from sequester.client.api import challenge_path

    return f"{challenge_path(challenge)}/sanctions"


def deadline(phase: PhaseName, opens: Moment = None, closes: Moment = None, as_json: Json = False) -> None:
    """Move the time at which a phase opens or closes."""
    from sequester.client.api import Place

    window = {key: None if at == "none" else at for key, at in {"opens": opens, "closes": closes}.items() if at}
    if not window:
        raise Refusal("Give --opens, --closes or both.")
    moved = connect().request("PATCH", f"{Place.of(phase).path}/window", json=window).json()
    tell(moved, f"{phase} is {moved['state']}. Make the same change in your challenge.toml.", as_json)


def reveal(
    phase: PhaseName,
    yes: Annotated[bool, typer.Option("--yes", help="Even if a sealed phase has the same images.")] = False,
    as_json: Json = False,
) -> None:
    """Publish a phase's results in full. This closes the phase, and cannot be undone."""
    from sequester.client.api import Place

    client = connect()
    if not yes and (others := client.get(f"{Place.of(phase).path}/reveal")["hints_at"]):
        say(f"{phase} shares images with {', '.join(others)}, so revealing it hints at results that are sealed.")
        if not (sys.stdin.isatty() and typer.confirm("Reveal it anyway?", err=True)):
            raise Refusal("Nothing was revealed. Pass --yes to reveal it anyway.")
        yes = True
    tell(client.reveal(phase, anyway=yes), f"{phase} is revealed.", as_json)
