"""`sequester verify`."""

from typing import Annotated, Any

import typer

from sequester.cli.login import connect
from sequester.cli.orders import fulfilled
from sequester.cli.output import Json, print_json, print_table, say

NAMED = 20


def verify(
    submission: int,
    rerun: Annotated[bool, typer.Option("--rerun", help="Run its container again first.")] = False,
    as_json: Json = False,
) -> None:
    """Recompute a submission's score by the plain reference path. Exits with 1 where it differs."""
    path = f"/submissions/{submission}/verifications"
    findings = fulfilled(connect(), path, {"rerun": rerun}, f"Verifying submission {submission}")["findings"]
    if as_json:
        print_json({"submission": submission} | findings)
    elif findings["cells"]:
        header: tuple[str, ...] = (
            "judge",
            "collection",
            "metric",
            "stored",
            "recomputed",
            "difference",
            "tolerance",
            "method",
            "fault",
        )
        header = ("part",) * bool(findings["cells"][0]["part"]) + header
        print_table(header, ([_shown(cell[key]) for key in header] for cell in findings["cells"]))
    if findings["rerun"]:
        say(_about_rerun(findings["rerun"]))
    if faults := sum(bool(cell["fault"]) for cell in findings["cells"]):
        say(f"{faults} of {len(findings['cells'])} cells differ beyond their tolerance. No score was changed.")
    if not findings["agrees"]:
        raise typer.Exit(1)
    say("Every cell agrees within its tolerance.")


def _shown(value: object) -> object:
    return f"{value:.6g}" if isinstance(value, float) else value


def _about_rerun(rerun: dict[str, Any]) -> str:
    if rerun["failure"]:
        return f"The second run failed: {rerun['failure']}."
    if rerun["identical"]:
        return f"The second run gave the same outputs for all {rerun['items']} items."
    if not (names := rerun["differing"]):
        return "The second run gave other outputs. The first run's were evicted, so the items cannot be named."
    more = ", ... (--json lists all)" if len(names) > NAMED else "."
    return f"Outputs differ for {len(names)} of {rerun['items']} items: {', '.join(names[:NAMED])}{more}"
