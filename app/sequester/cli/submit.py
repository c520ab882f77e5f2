"""A team's commands."""

import math
import shlex
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sequester.cli.login import PhaseName, connect
from sequester.cli.output import Json, print_cells, print_json, print_table, say
from sequester.cli.progress import step
from sequester.errors import Refusal

if TYPE_CHECKING:
    from sequester.client import Client

What = Annotated[str | None, typer.Argument(help="A local or pushed image, an image archive, or predictions.")]
Outputs = Annotated[Path | None, typer.Option(metavar="DIR", help="Save the outputs of the sample run here.")]
Command = Annotated[str | None, typer.Option(help="What to run in place of the image's entrypoint.")]
Wait = Annotated[bool, typer.Option("--wait", help="Wait for the result.")]
LOG_LINES = 30


def split_command(command: str | None) -> list[str] | None:
    try:
        return shlex.split(command) if command else None
    except ValueError as error:
        raise Refusal(f"--command: {error}.") from error


def prepare_folder(folder: Path | None) -> None:
    if folder is None:
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot make the folder {folder}: {error.strerror}.") from error
    if any(folder.iterdir()):
        raise Refusal(f"{folder} is not empty. Name another folder.")


def unused(target: Path) -> Path:
    if target.exists():
        raise Refusal(f"{target} exists. Name another file.")
    return target


def passed(seconds: float, peak_memory: int | None, counts: dict[str, int]) -> str:
    memory = f"{peak_memory / 2**20:,.0f} MiB" if peak_memory else "not measured, as it ended too soon"
    wrote = "".join(f" {what.capitalize()}: {count:,}." for what, count in counts.items())
    return f"The sample run passed in {seconds:.1f} s.{wrote} Peak memory: {memory}."


def is_predictions(what: str) -> bool:
    from sequester.containers.archive import looks_like_archive

    path = Path(what)
    return path.is_dir() or (path.is_file() and not looks_like_archive(path))


def submit(
    phase: PhaseName,
    name: Annotated[str, typer.Option(help="The algorithm's name. Its latest scored submission is its entry.")],
    external_data: Annotated[str, typer.Option(help="The pretrained models and outside data used, or `none`.")],
    what: What = None,
    description: Annotated[str, typer.Option(help="A few words on the method.")] = "",
    base: Annotated[
        str | None, typer.Option(help="In place of WHAT: a base that the challenge offers, or an image archive.")
    ] = None,
    add: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR[:PLACE]", help="Files to put on the base, by default in /app. Needs no Docker."),
    ] = None,
    command: Command = None,
    sample_only: Annotated[
        bool, typer.Option("--sample-only", help="Stop after the free run on public images.")
    ] = False,
    outputs: Outputs = None,
    baseline: Annotated[bool, typer.Option("--baseline", help="As an organizer: add an unranked row.")] = False,
    wait: Wait = False,
    as_json: Json = False,
) -> None:
    """Send a container or predictions, and enter them."""
    from sequester.client import Place

    if (what is None) == (base is None) or bool(base) != bool(add):
        raise Refusal("Give either WHAT (an image or predictions), or both --base and --add.")
    if base and not command:
        raise Refusal('With --base, say what to run, as in --command "python3 run.py".')
    if outputs and not sample_only:
        raise Refusal("--outputs saves what the sample run wrote. Pass --sample-only too.")
    prepare_folder(outputs)
    what = what or base or ""
    client, place, arguments = connect(), Place.of(phase), split_command(command)
    if (quota := _quota(client, phase)) and (reason := quota["sample_refusal" if sample_only else "refusal"]):
        raise Refusal(f"{reason} Nothing was sent.")
    image = predictions = None
    with step(f"Sending {', '.join(add)} on {base}" if add else f"Sending {what}") as progress:
        if not base and is_predictions(what):
            predictions = client.send_predictions(place.challenge, Path(what), progress)
        else:
            image = client.send_image(place.challenge, what, progress, add or ())
    submission = client.submit(
        phase,
        name=name,
        external_data=external_data,
        description=description,
        image=image,
        predictions=predictions,
        command=arguments,
        sample_only=sample_only,
        baseline=baseline,
    )
    _report(_awaited(client, submission) if wait or sample_only else submission, as_json)
    if outputs:
        client.download_sample_outputs(submission["id"], outputs)
        say(f"Saved its outputs in {outputs}.")


def _quota(client: "Client", phase: str) -> dict[str, Any] | None:
    """Return the team's quota, or None for an organizer."""
    from sequester.client.connection import ServerRefusal

    try:
        return client.quota(phase)
    except ServerRefusal as refusal:
        if refusal.status != Refusal.status:
            raise
        return None


def status(number: Annotated[int, typer.Argument(metavar="ID")], wait: Wait = False, as_json: Json = False) -> None:
    """Show a submission, with its logs where they may be seen."""
    client = connect()
    submission = client.submission(number)
    _report(_awaited(client, submission) if wait else submission, as_json)


def _state(submission: dict[str, Any]) -> str:
    waiting = submission["waiting"]
    queue = f" It is number {waiting['place']} in the queue. {waiting['reason'] or ''}".rstrip() if waiting else ""
    return f"Submission {submission['id']}: {submission['status']}.{queue}"


def _awaited(client: "Client", submission: dict[str, Any]) -> dict[str, Any]:
    said = {_state(submission)}
    say(_state(submission))

    def watch(seen: dict[str, Any]) -> None:
        if _state(seen) not in said:
            said.add(_state(seen))
            say(_state(seen))

    return client.wait(submission["id"], watch)


def _report(submission: dict[str, Any], as_json: bool) -> None:
    failed = submission["status"] == "failed"
    if failed or submission["sample_only"]:
        for run in submission["runs"][-1:]:
            if run["failure"] or submission["sample_only"]:
                say("\n".join([*(run["log"] or "").splitlines()[-LOG_LINES:], run["detail"] or ""]).strip())
    if as_json:
        print_json(submission)
    elif submission["cells"]:
        print_cells(submission["cells"], as_json=False)
    if failed:
        raise Refusal(f"Submission {submission['id']} failed ({submission['failure']}). {submission['advice']}")
    if submission["status"] == "scored" and submission["sample_only"]:
        run = submission["runs"][-1]
        say(passed(run["seconds"], run["peak_memory"], run["wrote"]))
        if run["projected_seconds"]:
            say(f"At that pace, a full run would take up to {timedelta(seconds=math.ceil(run['projected_seconds']))}.")
    elif submission["status"] == "scored" and submission["cells"] is None:
        say(f"{_state(submission)} {submission['advice'] or _why_no_score(submission)}")
    else:
        say(_state(submission))


def _why_no_score(submission: dict[str, Any]) -> str:
    sealed = connect().phase(submission["phase"])["sealed"]
    return "Its score is sealed until the organizers reveal it." if sealed else "Its score is being computed again."


def submissions(phase: PhaseName, as_json: Json = False) -> None:
    """List your submissions to a phase, and your quota."""
    client = connect()
    listed, quota = client.submissions(phase), _quota(client, phase)
    if as_json:
        print_json({"items": listed, "quota": quota})
        return
    keys = ("id", "team", "name", "status", "failure")
    named = (each | {"team": each["team"] or "(baseline)"} for each in listed)
    print_table(keys, ([each[key] for key in keys] for each in named))
    if quota:
        more = f" More come at {quota['resets_at']}." if quota["resets_at"] else ""
        say(f"Submissions left: {quota['submissions_left']}.{more}")


def cancel(number: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Cancel a submission that is not finished."""
    connect().cancel(number)
    say(f"Submission {number} is cancelled.")


def retire(phase: PhaseName, name: str) -> None:
    """Take an algorithm off the board, to make room for another."""
    connect().retire(phase, name)
    say(f"{name} is retired.")


def download(challenge: str, dataset: str, target: Annotated[Path | None, typer.Argument()] = None) -> None:
    """Save a released dataset as a zip."""
    target = unused(target or Path(f"{dataset}.zip"))
    connect().download(challenge, dataset, target)
    say(f"Saved {target}.")
