"""Asks the server for work that a worker does, and waits for it."""

from typing import TYPE_CHECKING, Any

from sequester.cli.output import say
from sequester.cli.progress import step
from sequester.errors import Refusal

if TYPE_CHECKING:
    from sequester.client import Client


def fulfilled(client: "Client", path: str, body: object, title: str) -> dict[str, Any]:
    order, told = client.post(path, body), None
    with step(title):
        while order["status"] == "waiting":
            if order["stuck"] and order["stuck"] != told:
                say(f"{(told := order['stuck'])} Waiting for one.")
            order = client.get(f"{path}/{order['id']}", wait=10)
    if order["problem"]:
        raise Refusal(order["problem"])
    return dict(order)
