"""The commands about who takes part: teams and organizers."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sequester.cli.accounts import print_token
from sequester.cli.login import PhaseName, connect
from sequester.cli.organize import Reason
from sequester.cli.output import Json, inert, print_answer, print_json, say, tell
from sequester.errors import Refusal

if TYPE_CHECKING:
    from sequester.client.teams import Teams

TEAM_COLUMNS = ("team", "status", "affiliation", "tracks", "members")

team = typer.Typer(help="Register and run a team, or approve teams as their organizer.", no_args_is_help=True)
organizer = typer.Typer(help="A challenge's organizers.", no_args_is_help=True)


def _teams(challenge: str) -> "Teams":
    from sequester.client.teams import Teams

    return Teams(connect(), challenge)


def _team_row(each: dict[str, Any]) -> list[str]:
    members = ", ".join(member["email"] or "(a token)" for member in each["members"])
    return [each["name"], each["status"], each["affiliation"], ", ".join(each["tracks"] or ["all"]), members]


def _tell_invited(sent: dict[str, Any], as_json: bool) -> None:
    how = f"No mail is sent, so pass this link on: {sent['url']}" if sent["url"] else "The link goes by mail."
    tell(sent, f"{sent['email']} is invited. {how}", as_json)


@team.command()
def register(
    challenge: str,
    name: str,
    affiliation: Annotated[str, typer.Option()],
    contact: Annotated[str, typer.Option(help="The email address at which the organizers reach the team.")],
    track: Annotated[list[str] | None, typer.Option(help="Once for each track.", show_default="all")] = None,
    as_json: Json = False,
) -> None:
    """Register a team, with you as its first member."""
    made = _teams(challenge).register(name, affiliation=affiliation, contact=contact, tracks=track)
    tell(made, f"{name} is {'waiting for approval' if made['status'] == 'pending' else 'registered'}.", as_json)


@team.command()
def show(challenge: str, as_json: Json = False) -> None:
    """Show your team."""
    own = _teams(challenge).own()
    print_answer(own, TEAM_COLUMNS, [_team_row(own)], as_json)


@team.command()
def invite(challenge: str, email: str, as_json: Json = False) -> None:
    """Invite someone to your team."""
    _tell_invited(_teams(challenge).invite(email), as_json)


@team.command()
def join(link: str, as_json: Json = False) -> None:
    """Accept an invitation."""
    from sequester.client import teams

    joined = teams.join(connect(), link)
    tell(joined, f"You have joined {joined['team'] or 'the organizers'} in {joined['challenge']}.", as_json)


@team.command()
def leave(challenge: str) -> None:
    """Leave your team."""
    _teams(challenge).leave()
    say(f"You are in no team of {challenge} now.")


@team.command("list")
def list_teams(challenge: str, as_json: Json = False) -> None:
    """As an organizer, list the teams."""
    teams = _teams(challenge).all()
    print_answer(teams, TEAM_COLUMNS, map(_team_row, teams), as_json)


@team.command()
def approve(challenge: str, name: str, as_json: Json = False) -> None:
    """As an organizer, let a team take part."""
    tell(_teams(challenge).approve(name), f"{name} is approved.", as_json)


@team.command()
def reject(challenge: str, name: str, reason: Reason = "", as_json: Json = False) -> None:
    """As an organizer, reject a team or end its access."""
    tell(_teams(challenge).reject(name, reason), f"{name} is rejected.", as_json)


@team.command("create")
def create_team(challenge: str, name: str, as_json: Json = False) -> None:
    """As an organizer, add an approved team, and print its token."""
    print_token(connect().create_team(challenge, name)["token"], as_json)


@team.command()
def grant(
    phase: PhaseName,
    name: str,
    submissions: Annotated[int, typer.Option(help="More submissions, today and in all.")] = 0,
    failures: Annotated[int, typer.Option(help="More failures on secret images.")] = 0,
) -> None:
    """As an organizer, give a team more quota."""
    quota = connect().grant(phase, name, submissions=submissions, failures=failures)
    say(f"{name} has {quota['submissions_left']} submissions and {quota['failures_left']} failures left.")


@team.command()
def links(challenge: str, as_json: Json = False) -> None:
    """As an organizer, list the sign-up and reset links that were not emailed."""
    found = _teams(challenge).links()
    if as_json:
        print_json(found)
    else:
        for link in found:
            print(link["email"], link["purpose"], link["url"])  # a table would fold the links


@organizer.command("list")
def list_organizers(challenge: str, as_json: Json = False) -> None:
    """List the organizers."""
    found = _teams(challenge).organizers()
    print_answer(found, ("name", "email"), ((each["name"], each["email"]) for each in found), as_json)


@organizer.command("invite")
def invite_organizer(challenge: str, email: str, as_json: Json = False) -> None:
    """Invite another organizer."""
    _tell_invited(_teams(challenge).invite(email, to_organize=True), as_json)


@organizer.command("remove")
def remove_organizer(challenge: str, email: str) -> None:
    """Remove an organizer, or yourself. The last one cannot be removed."""
    _teams(challenge).remove_organizer(email)
    say(f"{email} no longer organizes {challenge}. Open invitations to organize are withdrawn.")


def terms(challenge: str, accept: Annotated[bool, typer.Option("--accept", help="Do not ask.")] = False) -> None:
    """Read a challenge's terms, and accept them to download its data."""
    teams = _teams(challenge)
    current = teams.terms()
    if not current["text"]:
        say(f"{challenge} has no terms.")
        return
    print(inert(current["text"]))
    if not current["accepted"]:
        if not (accept or (sys.stdin.isatty() and typer.confirm("Do you accept these terms?", err=True))):
            raise Refusal(f"You have not accepted these terms. To do so, run `sequester terms {challenge} --accept`.")
        teams.accept_terms(current["version"])
    say("You have accepted these terms.")
