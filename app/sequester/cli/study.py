"""`sequester study`: an organizer's commands for a rating study."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from sequester.cli.login import PhaseName, connect
from sequester.cli.output import Json, print_json, print_table, say
from sequester.errors import Refusal

if TYPE_CHECKING:
    from sequester.client import Client

app = typer.Typer(help="Have people rate a phase's entries, as its organizer.", no_args_is_help=True)


@app.command("open")
def open_study(
    context: typer.Context,
    phase: PhaseName,
    items: Annotated[int | None, typer.Option(help="How many test images are rated.")] = None,
    ratings_per_pair: int | None = None,
    pairs_per_sitting: int | None = None,
    checks_per_sitting: int | None = None,
    pay: Annotated[float | None, typer.Option(help="The pay for one sitting.")] = None,
    idle_minutes: Annotated[int | None, typer.Option(help="A sitting ends after this long without an answer.")] = None,
    consent: Annotated[str | None, typer.Option(help="Your own text for the consent page.")] = None,
    completion_code: Annotated[str | None, typer.Option(help="One code for all raters. Prolific needs it.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count the sittings and their cost.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Agree that raters see test images.")] = False,
    as_json: Json = False,
) -> None:
    """Freeze a closed phase's entries, and make the pairs."""
    from sequester.client.api import Place

    client, path = connect(), f"{Place.of(phase).path}/studies"
    others = ("phase", "dry_run", "yes", "as_json")
    design = {key: value for key, value in context.params.items() if key not in others and value is not None}
    estimate = client.post(f"{path}/estimate", design)
    say(
        "{algorithms} algorithms on {items} items need {ratings} ratings: at least {sittings} sittings "
        "and {fewest_raters} raters, for {cost:.2f} in pay.\n{warning}".format_map(estimate)
    )
    if dry_run:
        return print_json(estimate) if as_json else None
    if not (yes or (sys.stdin.isatty() and typer.confirm("Open the study?", err=True))):
        raise Refusal("The study was not opened. Pass --yes to agree that raters see those images.")
    _print(client.once("POST", path, json=design | {"show_test_images": True}).json(), as_json)
    return say(f"Invite raters with `sequester study link {phase}`.")


@app.command()
def link(
    phase: PhaseName,
    hours: Annotated[float, typer.Option(help="Hours until the link expires.")] = 72,
    prolific: Annotated[bool, typer.Option("--prolific", help="Print the study URL to paste into Prolific.")] = False,
    as_json: Json = False,
) -> None:
    """Print a link for raters."""
    client, path = _latest(phase)
    made = client.post(f"{path}/links", {"hours": hours})
    if prolific and not made["prolific_url"]:
        raise Refusal("Prolific needs a completion code. Close this study, and open one with --completion-code.")
    if as_json:
        print_json(made)
    else:
        print(made["prolific_url" if prolific else "url"])


@app.command()
def withdraw(phase: PhaseName) -> None:
    """Stop every link made so far. Open sittings continue."""
    client, path = _latest(phase)
    client.request("DELETE", f"{path}/links")
    say("No earlier link begins a sitting any more.")


@app.command()
def status(phase: PhaseName, as_json: Json = False) -> None:
    """Show progress, agreement and reaction time."""
    client, path = _latest(phase)
    _print(client.get(path), as_json)


@app.command()
def close(phase: PhaseName, as_json: Json = False) -> None:
    """End a study early, and score equally many ratings for each algorithm. A complete study closes by itself."""
    client, path = _latest(phase)
    _print(client.post(f"{path}/close"), as_json)


@app.command()
def export(phase: PhaseName, table: Annotated[Literal["ratings", "sittings"], typer.Argument()] = "ratings") -> None:
    """Print every answer as CSV, or every sitting with its completion code."""
    client, path = _latest(phase)
    sys.stdout.buffer.write(client.request("GET", f"{path}/{table}.csv").content)


def _latest(phase: str) -> tuple["Client", str]:
    from sequester.client.api import Place, challenge_path

    client, place = connect(), Place.of(phase)
    path = f"{challenge_path(place.challenge)}/studies"
    for study in client.pages(path):
        if study["phase"] == "/".join(place):
            return client, f"{path}/{study['id']}"
    raise Refusal(f"{phase} has no study. Begin one with `sequester study open {phase}`.")


def _print(study: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(study)
        return
    rows = [
        ("ratings", f"{study['counted']} of {study['needed']}"),
        ("sittings", ", ".join(f"{count} {state}" for state, count in study["sittings"].items())),
        ("raters", f"{study['raters']}, of whom {study['screened']} screened out"),
        ("pay so far", f"{study['cost']:.2f}"),
        ("agreement", study["agreement"] and round(study["agreement"], 2)),
        ("median milliseconds", study["median_milliseconds"]),
    ]
    print_table([f"study {study['id']}", "closed" if study["closed_at"] else "open"], rows)
