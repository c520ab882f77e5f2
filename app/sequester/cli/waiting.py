"""Asks the server for work that a worker does, and waits for it."""

from typing import TYPE_CHECKING, Any

from sequester.cli.output import say
from sequester.cli.progress import step
from sequester.errors import Refusal

if TYPE_CHECKING:
    from sequester.client import Client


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
