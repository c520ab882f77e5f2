"""`sequester apply`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sequester.cli.login import connect
from sequester.cli.output import Json, print_json, print_table, say
from sequester.cli.progress import step
from sequester.errors import Refusal

if TYPE_CHECKING:
    from sequester.client import Client
    from sequester.client.applying import Application


def apply(
    file: Annotated[Path, typer.Argument(metavar="challenge.toml")],
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the baselines too.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check everything here, with no server.")] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Show how the ranks would move, and stop.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before moving ranks or undoing changes.")] = False,
    teams: Annotated[int, typer.Option(min=1, help="For the estimates of --dry-run.")] = 80,
    as_json: Json = False,
) -> None:
    """Create a challenge from its file, or update it."""
    if dry_run:
        from sequester.cli.dry_run import check

        check(file, teams, as_json)
        return
    application = uploaded(connect(), file)
    revision = proposed(application)
    if revision["undoes"] and not (yes or preview or sys.stdin.isatty()):
        application.drop(revision)
        raise Refusal("Nothing was changed. Put those changes into your file, or pass --yes to undo them.")
    asks = bool(revision["moves"] or revision["removed"] or revision["undoes"]) and not yes and sys.stdin.isatty()
    applied = not preview and (not asks or typer.confirm("Apply it?", err=True))
    if applied:
        application.apply(revision)
        if wait:
            await_baselines(application)
        say(f"Applied: {application.client.url}/c/{application.spec.slug}")
    else:
        application.drop(revision)
        say("Nothing was changed.")
    if as_json:
        report = {key: revision[key] for key in ("changes", "warnings", "undoes", "moves", "removed")}
        print_json({"slug": application.spec.slug, "applied": applied} | report)


def uploaded(client: "Client", file: Path, *, verbose: bool = True) -> "Application":
    from sequester.client.applying import Application, LocalSource, each_source
    from sequester.datasets.reading import survey
    from sequester.spec.datasets import DatasetSpec
    from sequester.spec.load import load_challenge

    def read(name: str, source: Any) -> LocalSource[Any]:
        with step(f"Reading {name}"):
            if isinstance(source, DatasetSpec):
                survey(source)
            return LocalSource.of(source)

    def prepare(name: str, _: object) -> None:
        with step(f"Preparing {name}") as progress:
            application.prepared(name, progress)

    spec = load_challenge(file)
    client.get("/me")
    application = Application(client, spec, each_source(spec, read))
    if verbose:
        say("\n".join(f"  {change}" for change in application.changes()) or "The server has all of this already.")
    with step("Uploading") as progress:
        application.upload(progress)
    each_source(spec, prepare)
    return application


def proposed(application: "Application") -> dict[str, Any]:
    revision = application.propose()
    shown = application.changes()
    for change in revision["changes"]:
        if change not in shown:  # only the server can count the files that differ
            say(f"  {change}")
    for warning in revision["warnings"]:
        say(f"Warning: {warning}")
    if revision["undoes"]:
        say("The challenge was changed since this file was applied, and this would undo that:")
        say("\n".join(f"  {change}" for change in revision["undoes"]))
    if revision["pending"]:
        with step("Scoring the entries again") as progress:
            revision = application.previewed(revision, progress)
    if revision["removed"]:
        say("These entries would leave their board:")
        keys = ("phase", "team", "name", "submission", "reason")
        print_table(keys, ([entry[key] for key in keys] for entry in revision["removed"]), stderr=True)
    if revision["moves"]:
        say("These ranks would move:")
        columns = ("phase", "team", "before", "after")
        print_table(columns, ([move[key] or "-" for key in columns] for move in revision["moves"]), stderr=True)
    elif revision["rescored"]:
        say(f"Scored again, and no rank would move: {', '.join(revision['rescored'])}.")
    return revision


def await_baselines(application: "Application") -> None:
    with step("Scoring the baselines") as progress:
        failed = [each for each in application.baselines(progress) if each["failure"]]
    if failed:
        lines = [f"{each['name']} in {each['phase']}: {each['advice']}" for each in failed]
        raise Refusal(
            "\n".join(["The challenge was applied, but baselines failed. The worker's log says why.", *lines])
        )
