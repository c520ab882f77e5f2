"""The commands about API tokens, and the operator's commands about accounts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from sequester.cli.host import Home, settle_in
from sequester.cli.login import connect
from sequester.cli.output import Json, print_answer, print_json, say

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

token = typer.Typer(help="Your API tokens.", no_args_is_help=True)
admin = typer.Typer(help="Accounts, on the host.", no_args_is_help=True)


def print_token(token: str, as_json: bool) -> None:
    if as_json:
        print_json({"token": token})
    else:
        say("This token is shown only once. Pass it to `sequester login URL`.")
        print(token)


@token.command()
def create(name: str, as_json: Json = False) -> None:
    """Make one more token, and print it."""
    from sequester.client.teams import Tokens

    print_token(Tokens(connect()).create(name)["token"], as_json)


@token.command("list")
def list_tokens(as_json: Json = False) -> None:
    """List your tokens."""
    from sequester.client.teams import Tokens

    tokens = Tokens(connect()).all()
    rows = ((each["id"], each["name"], each["created_at"][:10]) for each in tokens)
    print_answer(tokens, ("id", "name", "made"), rows, as_json)


@token.command()
def revoke(number: int) -> None:
    """Revoke the token with that id."""
    from sequester.client.teams import Tokens

    Tokens(connect()).revoke(number)
    say(f"Token {number} is revoked.")


@contextmanager
def _database(home: Path | None) -> Iterator["Session"]:
    settle_in(home)
    from sequester.features.challenges import models  # noqa: F401  (links and the audit log refer to its table)
    from sequester.infra.database import transaction
    from sequester.infra.migrate import migrate

    migrate()
    with transaction() as db:
        yield db


@admin.command("create")
def create_admin(email: str, home: Home = None, as_json: Json = False) -> None:
    """Make an account that may create challenges, and print a new token for it."""
    from sequester.features.accounts import service as accounts

    with _database(home) as db:
        made = accounts.issue_token(db, accounts.make_admin(db, email), by=None)
    print_token(made, as_json)


@admin.command()
def reset(email: str, home: Home = None) -> None:
    """Print a link that lets an account's owner choose a new password."""
    from sequester.features.accounts import links
    from sequester.features.accounts.settings import account_settings

    with _database(home) as db:
        link = links.for_host(db, account_settings().site or "", email)
    before = "" if account_settings().site else " Put the server's address before it."
    say(f"The link works once, for a day.{before}")
    print(link)


@admin.command("email")
def change_email(old: str, new: str, home: Home = None) -> None:
    """Give an account another email address."""
    from sequester.features.accounts import email_change
    from sequester.features.accounts import service as accounts

    with _database(home) as db:
        email_change.change(db, user := accounts.get(db, old), accounts.checked_email(new), by=None)
    say(f"The account now signs in as {user.email}.")
