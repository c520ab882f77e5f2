"""`sequester verify`."""

from typing import Annotated, Any

import typer

from sequester.cli.login import connect
from sequester.cli.output import Json, print_json, print_table, say
from sequester.cli.progress import request_and_wait
from sequester.features.submissions.verification import ROUNDING

COLUMNS = ("judge", "collection", "metric", "stored", "recomputed", "difference", "tolerance", "method", "fault")
NAMED = 20  # items whose outputs differ


def verify(
    submission: int,
    rerun: Annotated[bool, typer.Option("--rerun", help="Run its container again first.")] = False,
    as_json: Json = False,
) -> None:
    """Recompute a submission's score by the plain reference path. Exits with 1 where it differs."""
    path = f"/submissions/{submission}/verifications"
    findings = request_and_wait(connect(), path, {"rerun": rerun}, f"Verifying submission {submission}")["findings"]
    cells = findings["cells"]
    if as_json:
        print_json({"submission": submission} | findings)
    elif cells:
        header = ("part", *COLUMNS) if cells[0]["part"] else COLUMNS
        print_table(header, ([_shown(cell[key]) for key in header] for cell in cells))
    if findings["rerun"]:
        say(_about_rerun(findings["rerun"]))
    if cells:
        say(verdict(cells))
    if findings["ranks"]:
        say("The recomputed values would change these ranks, so the score is not confirmed:")
        keys = ("team", "stored", "recomputed", "part", "outside_data")
        print_table(keys, ([change[key] for key in keys] for change in findings["ranks"]), stderr=True)
    if not findings["agrees"]:
        raise typer.Exit(1)


def verdict(cells: list[dict[str, Any]]) -> str:
    if faults := sum(bool(cell["fault"]) for cell in cells):
        return f"{faults} of {len(cells)} cells differ beyond their tolerance. No score was changed."
    # A tolerance can be wider than a win, so what passes by it is not called the same.
    if moved := [gap for cell in cells if (gap := abs(cell["difference"] or 0)) > ROUNDING]:
        return f"{len(moved)} of {len(cells)} cells differ, by up to {max(moved):.2g}, which is within their tolerance."
    return f"All {len(cells)} cells came out the same." if len(cells) > 1 else "The cell came out the same."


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
