"""The commands about API tokens, and the operator's way to get someone back into an account."""

import typer

from sequester.cli.host import Home, admin, print_token, settle_in
from sequester.cli.login import connect
from sequester.cli.output import Json, print_json, print_table, say

token = typer.Typer(help="Your API tokens.", no_args_is_help=True)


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
    if as_json:
        print_json(tokens)
    else:
        print_table(("id", "name", "made"), ((each["id"], each["name"], each["created_at"][:10]) for each in tokens))


@token.command()
def revoke(number: int) -> None:
    """End the token with that id."""
    from sequester.client.teams import Tokens

    Tokens(connect()).revoke(number)
    say(f"Token {number} is revoked.")


@admin.command()
def reset(email: str, home: Home = None) -> None:
    """Print a link that lets an account's owner choose a new password."""
    settle_in(home)
    from sequester.accounts import links
    from sequester.accounts.settings import account_settings
    from sequester.challenges import models  # noqa: F401  (links refer to its table)
    from sequester.infra.database import transaction
    from sequester.infra.migrate import migrate

    migrate()
    with transaction() as db:
        link = links.for_host(db, account_settings().site or "", email)
    before = "" if account_settings().site else " Put the server's address before it."
    say(f"The link works once, for a day.{before}")
    print(link)
