"""A phase's published hashes, and their check against the files."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sequester.cli.login import PhaseName, connect
from sequester.cli.output import Json, print_json, print_table, say
from sequester.errors import Refusal


def commitments(
    phase: PhaseName,
    check: Annotated[
        Path | None, typer.Option(help="A challenge.toml, with its data, to check against the latest hash.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the hashes of a phase's test set, judges and rules."""
    found = connect().commitments(phase)
    if as_json:
        print_json(found)
    elif found:
        lines = [[each["published_at"], each["sha256"], ", ".join(each["changed"])] for each in found]
        print_table(["published", "sha256", "changed"], lines)
    else:
        say("The first hash is published when the phase opens.")
    if check:
        _check(phase, found, check)


def _check(phase: str, found: list[dict[str, Any]], file: Path) -> None:
    from sequester.client.applying import LocalSource
    from sequester.datasets.hub import pinned
    from sequester.datasets.statement import differences, salted, source_names, statement
    from sequester.spec.challenge import ChallengeSpec
    from sequester.spec.load import load_challenge

    if not found or found[-1]["salt"] is None:
        raise Refusal("The salt is published at the reveal. Check again then.")
    for each in found:
        if salted(each["salt"], each["statement"]) != each["sha256"]:
            raise Refusal(f"The salt and statement of {each['published_at']} do not give the published hash.")
    spec, (_, track, name) = load_challenge(file), phase.split("/")
    listings = {key: LocalSource.of(spec.sources()[key]).hashes for key in source_names(spec, track, name)}

    def differing(read: ChallengeSpec) -> list[str]:
        judges = {judge: pinned(read.judges[judge]) for judge in read.tracks[track].model_judges}
        own = statement(read.model_copy(update={"judges": judges}), track, name, listings)
        return differences(own, found[-1]["statement"])

    if not differing(spec):
        say(f"{file} and its files give the latest hash.")
    elif parts := min(differing(spec), differing(load_challenge(file, as_version_1=True)), key=len):
        raise Refusal(f"{file} differs from the latest statement in: {', '.join(parts)}. --json shows it.")
    else:
        say(f"{file} and its files give the latest hash, with the judges' earlier defaults. --json shows those.")
