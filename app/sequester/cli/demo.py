"""`sequester demo`: a small challenge from start to board, through the same server and commands as a real one."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sequester.cli.apply import await_baselines, uploaded
from sequester.cli.board import print_board
from sequester.cli.output import Json, print_json, say
from sequester.cli.progress import step
from sequester.errors import Refusal

if TYPE_CHECKING:
    from sequester.client import Client

PHASE = "demo/enhance/test"
RATED = "demo/inspect/test"
STUDY = {"items": 6, "ratings_per_pair": 1, "checks_per_sitting": 2, "idle_minutes": 5, "show_test_images": True}
SEQUESTER = [sys.executable, "-m", "sequester"]
Submit = Callable[[str], dict[str, Any]]  # sends one team's algorithm to a phase


def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default, any that is free.")] = 0,
    as_json: Json = False,
) -> None:
    """Run a small challenge end to end, and show its board."""
    with tempfile.TemporaryDirectory(prefix="sequester-demo-") as name, _server(Path(name), port) as organizer:
        from sequester.cli.demo_data import write_demo

        with step("Degrading photos with haze, darkness and noise"):
            file = write_demo(Path(name, "challenge"))
        application = uploaded(organizer, file, verbose=False)
        application.apply(application.propose())
        try:
            submitters = _prepare_teams(organizer, Path(name))
        except Refusal as refusal:
            say(f"{refusal}\nSo this board has the built-in baselines only.")
            submitters = []
        entered = [submit(PHASE) for submit in submitters]
        await_baselines(application)
        _await_teams(organizer, entered)
        board = organizer.leaderboard(PHASE)
        if as_json:
            print_json(board)
            return
        print()
        print_board(board)
        if sys.stdout.isatty() and sys.stdin.isatty():
            with suppress(KeyboardInterrupt):
                say(f"\nThe board is at {organizer.url}/c/{PHASE}\n")
                _await_teams(organizer, [submit(RATED) for submit in submitters])
                _open_study(organizer)
                say("Press Ctrl-C to stop.")
                while True:
                    time.sleep(3600)


@contextmanager
def _server(folder: Path, port: int) -> Iterator["Client"]:
    from sequester.client import Client
    from sequester.server.supervisor import listen

    # The demo never touches an installation that the environment points at.
    env = {key: value for key, value in os.environ.items() if not key.startswith("SEQUESTER_")}
    env["SEQUESTER_HOME"] = str(folder / "home")
    with listen("127.0.0.1", port) as listener:
        port = listener.getsockname()[1]
    log = folder / "server.log"
    with (
        log.open("wb") as file,
        subprocess.Popen([*SEQUESTER, "serve", "--port", str(port)], env=env, stdout=file, stderr=file) as server,
    ):
        try:
            with step("Starting a server and its workers"):
                admin = [*SEQUESTER, "admin", "create", "organizer@example.org", "--json"]
                token = json.loads(subprocess.run(admin, env=env, stdout=subprocess.PIPE, check=True).stdout)["token"]
                client = Client(f"http://127.0.0.1:{port}", token)
                while not client.is_up():
                    if server.poll() is not None:
                        raise Refusal("The server did not start.")
                    time.sleep(0.1)
            yield client
        except Refusal as refusal:
            raise Refusal(f"{refusal}\nThe server's log:\n{log.read_text(errors='replace')[-3000:]}") from refusal
        finally:
            server.terminate()


def _prepare_teams(organizer: "Client", folder: Path) -> list[Submit]:
    from sequester.cli.demo_data import TEAMS
    from sequester.client import Client
    from sequester.containers.interpreter import python_image

    while not (able := [worker for worker in organizer.get("/workers") if "cpu" in worker["queues"]]):
        time.sleep(0.1)
    if reason := able[0]["no_engine"]:
        raise Refusal(reason)
    submitters: list[Submit] = []
    for team in TEAMS:
        with step(f"{team.team} builds and sends {team.algorithm}") as progress:
            python_image(archive := folder / f"{team.algorithm}.tar", team.script)
            client = Client(organizer.url, organizer.create_team("demo", team.team)["token"])
            image = client.send_image("demo", archive, progress)
            submitters.append(partial(client.submit, name=team.algorithm, external_data="none", image=image))
    return submitters


def _await_teams(organizer: "Client", entered: list[dict[str, Any]]) -> None:
    for sent in entered:
        with step(f"Running and judging {sent['name']}"):
            submission = organizer.wait(sent["id"])
        if submission["failure"]:
            told = "\n".join(f"{run['log'] or ''}{run['detail']}" for run in submission["runs"])
            raise Refusal(f"{submission['name']} failed. {submission['advice']}\n{told}")


def _open_study(organizer: "Client") -> None:
    from sequester.client.api import Place

    organizer.reveal(RATED)  # which closes the phase
    study = organizer.post(f"{Place.of(RATED).path}/studies", STUDY)
    link = organizer.post(f"/challenges/demo/studies/{study['id']}/links", {})["url"]
    say(f"\nNow judge by eye: {link}")
    say(f"After {study['needed'] // STUDY['items']} short sittings, your ratings are at {organizer.url}/c/{RATED}")
