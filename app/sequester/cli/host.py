"""The commands that are run on the server's own machines."""

import os
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from sequester.cli.output import Json, print_answer, print_json, say
from sequester.errors import Refusal
from sequester_worker.gpus import chosen_device

Home = Annotated[
    Path | None,
    typer.Option(envvar="SEQUESTER_HOME", help="Where data is kept.", show_default="~/.local/share/sequester"),
]
Device = Annotated[str, typer.Option(help="cpu, cuda:N, or auto for the first GPU if there is one.")]
Supervised = Annotated[bool, typer.Option("--supervised", hidden=True)]


def settle_in(home: Path | None) -> None:
    """Prepare the home folder, logs and store. The home goes into the environment, so that workers inherit it."""
    from pydantic import ValidationError

    from sequester.infra import logs
    from sequester.infra.blobs import store
    from sequester.infra.settings import settings

    if home:
        os.environ["SEQUESTER_HOME"] = str(home.expanduser().absolute())
    try:
        settings().folder()
    except ValidationError as error:
        raise Refusal(
            "\n".join(f"SEQUESTER_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
        ) from error
    except OSError as error:
        raise Refusal(f"Cannot use {error.filename} as the home: {error.strerror}.") from error
    logs.configure()
    store()


def serve(
    home: Home = None,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    device: Device = "auto",
    workers: Annotated[bool, typer.Option(help="Start workers too.")] = True,
) -> None:
    """Run the API, the pages and a worker."""
    settle_in(home)
    from sequester.server import supervisor

    if device != "auto":
        device = chosen_device(device)
    listener = supervisor.listen(host, port)
    say(f"Serving at {supervisor.url_of(listener)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    supervisor.serve(listener, [["--queue", "light"], ["--queue", "heavy", "--device", device]] if workers else [])


def worker(
    home: Home = None,
    device: Device = "auto",
    queue: Annotated[
        str, typer.Option(help="heavy (containers and judges), light (imports, metrics and standings) or all.")
    ] = "all",
    supervised: Supervised = False,
) -> None:
    """Run one more worker."""
    if queue not in ("all", "heavy", "light"):
        raise Refusal(f"--queue {queue}: write heavy, light or all.")
    settle_in(home)
    _exit_on_signal(supervised)
    from sequester.infra.database import patiently
    from sequester.infra.migrate import migrate
    from sequester_worker.runner import work

    if not supervised:
        with patiently():
            migrate()
    device = "cpu" if queue == "light" else chosen_device(device)
    heavy = ["cpu"] if device == "cpu" else ["gpu", "cpu"]
    work({"heavy": heavy, "light": ["light"], "all": ["light", *heavy]}[queue], device)


def clean(home: Home = None, as_json: Json = False, supervised: Supervised = False) -> None:
    """Drop abandoned uploads, outputs over their budget, and blobs that nothing has named for a day."""
    settle_in(home)
    _exit_on_signal(supervised)
    from sequester.features.operations.cleanup import service as cleanup
    from sequester.infra.migrate import migrate

    migrate()
    cleaned = cleanup.clean()
    if as_json:
        print_json(cleaned._asdict())


def _exit_on_signal(supervised: bool) -> None:
    """Exit on a signal by raising, so that cleanup runs. A supervisor that stops us, or dies, closes our stdin."""
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signals.append(signal.SIGHUP)

    def stop(*_: object) -> None:
        for number in signals:
            signal.signal(number, lambda *_: None)
        sys.exit(0)

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    for number in signals:
        signal.signal(number, stop)
    if supervised:
        threading.Thread(target=stop_with_parent, daemon=True).start()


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
    rows = ([result["name"], "ok" if result["ok"] else "FAILED", result["detail"]] for result in results)
    print_answer({"ok": passed, "checks": results}, ("check", "result", "detail"), rows, as_json)
    raise typer.Exit(0 if passed else 1)
