"""The `sequester` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from sequester.cli import (
    accounts,
    apply,
    backup,
    board,
    commitments,
    demo,
    host,
    images,
    local,
    login,
    new,
    organize,
    report,
    score,
    study,
    submit,
    teams,
    verify,
)
from sequester.cli.output import say
from sequester.errors import Outage, Refusal

app = typer.Typer(
    help="Challenges whose test set stays secret.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    host.serve,
    host.worker,
    host.doctor,
    backup.migrate,
    backup.backup,
    backup.restore,
    host.clean,
    login.login,
    apply.apply,
    organize.deadline,
    organize.reveal,
    submit.submit,
    submit.status,
    submit.submissions,
    submit.cancel,
    submit.retire,
    teams.terms,
    submit.download,
    board.leaderboard,
    commitments.commitments,
    report.report,
    verify.verify,
):
    app.command()(command)
app.command(cls=score.WithTaskOptions)(score.score)
app.command("try")(local.try_locally)
app.add_typer(accounts.admin, name="admin")
app.add_typer(teams.team, name="team")
app.add_typer(teams.organizer, name="organizer")
app.add_typer(organize.moderate, name="moderate")
app.add_typer(images.images, name="images")
app.add_typer(images.bases, name="bases")
app.add_typer(accounts.token, name="token")
app.add_typer(study.app, name="study")
app.add_typer(new.app, name="new")


def main() -> None:
    try:
        app(prog_name="sequester")
    except (Refusal, Outage) as refusal:
        say(str(refusal))
        sys.exit(1)
    except ModuleNotFoundError as error:
        say(f"This command needs {error.name}, which the base install leaves out. Install sequester[worker].")
        sys.exit(1)
