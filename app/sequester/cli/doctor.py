"""`sequester doctor`: tries each thing that this host depends on."""

from typing import Annotated

import typer

from sequester.cli.host import Device, Home, settle_in
from sequester.cli.output import Json, print_json, print_table


def doctor(
    home: Home = None,
    device: Device = "auto",
    only: Annotated[list[str] | None, typer.Option(help="A check to run, leaving out the others.")] = None,
    as_json: Json = False,
) -> None:
    """Prove that the sandbox holds here, and check the database, broker, store, disk, mail and GPU."""
    settle_in(home)
    from sequester.features.operations.doctor import chosen, outcome

    results = [{"name": name, **outcome(check)} for name, check in chosen(only, device).items()]
    passed = all(result["ok"] for result in results)
    if as_json:
        print_json({"ok": passed, "checks": results})
    else:
        rows = ([result["name"], "ok" if result["ok"] else "FAILED", result["detail"]] for result in results)
        print_table(("check", "result", "detail"), rows)
    raise typer.Exit(0 if passed else 1)
