"""Progress on stderr: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sequester.cli.output import inert, say
from sequester.errors import Refusal

if TYPE_CHECKING:
    from sequester.client import Client

LINE_SECONDS = 5


@contextmanager
def step(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show the progress of a step. Yield a function that takes the amount done and the total."""
    if not sys.stderr.isatty():
        yield _lines(title)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description:<40}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(inert(title), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
        bar.update(task, completed=1, total=1)


def _lines(title: str) -> Callable[[int, int], None]:
    say(title)
    last = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last
        if total and time.monotonic() - last > LINE_SECONDS:
            last = time.monotonic()
            say(f"{title}: {done / total:.0%}")

    return report


def request_and_wait(client: "Client", path: str, body: object, title: str) -> dict[str, Any]:
    request, shown = client.post(path, body), None
    with step(title):
        while request["status"] == "waiting":
            if request["stuck"] and request["stuck"] != shown:
                say(f"{(shown := request['stuck'])} Waiting for one.")
            request = client.get(f"{path}/{request['id']}", wait=10)
    if request["problem"]:
        raise Refusal(request["problem"])
    return dict(request)
