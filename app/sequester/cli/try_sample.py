"""A server's sample run, on the team's own machine. It needs an engine, and no model."""

import io
import re
import tempfile
import zipfile
from pathlib import Path, PurePosixPath

from sequester.cli.login import connect
from sequester.cli.output import print_json, say
from sequester.cli.progress import step
from sequester.cli.submit import passed, prepare_folder, split_command
from sequester.client import Client, Place
from sequester.client.api import challenge_path
from sequester.containers.local import stored
from sequester.datasets.image_files import decode, keep
from sequester.errors import Refusal
from sequester.plugins.outputs import OutputFacts
from sequester.spec.base import suggest
from sequester.spec.tracks import TrackSpec
from sequester.storage.store import Store
from sequester.values import Item, StoredImage

try:
    from sequester_worker.sandbox.engine import find_engine
    from sequester_worker.sandbox.run import Container, Host, run_container
except ModuleNotFoundError as error:
    raise Refusal(f"Running an image here needs the package {error.name}. Install sequester[try].") from error


def try_sample(name: str, what: str, command: str | None, outputs: Path | None, device: str, as_json: bool) -> None:
    client, arguments = connect(), split_command(command)
    place, track, classes = _track(client, name)
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise Refusal(f"--device {device}: write cpu, auto, or a GPU such as cuda:0.")
    if track.gpu and (device == "cpu" or (device == "auto" and not Path("/dev/nvidiactl").exists())):
        say("The server gives this track a GPU. This run has none.")
        track = track.model_copy(update={"gpu": False})
    prepare_folder(outputs)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        store = Store(folder / "blobs")
        items, images = _sample(client, place, store)
        with step(f"Running {what}"):
            container = Container(stored(what, store), arguments)
            with find_engine(folder / "engine") as engine:
                host = Host(engine, folder / "work", device if ":" in device else "cuda:0")
                result = run_container(container, items, images, classes=classes, track=track, host=host, store=store)
        if outputs and result.outputs is not None:
            for file, content in track.output_kind().files(result.outputs, len(items), store):
                (outputs / file).write_bytes(content)
    if result.log:
        say(result.log.rstrip())
    wrote = result.wrote(OutputFacts() if result.failure else track.output_kind().facts(result.outputs, images))
    if as_json:
        keys = ("failure", "detail", "log", "seconds", "peak_memory")
        print_json({key: getattr(result, key) for key in keys} | {"wrote": wrote})
    if result.failure:
        raise Refusal(f"The run failed ({result.failure}). {result.detail}")
    say(passed(result.seconds, result.peak_memory, wrote))


def _track(client: Client, name: str) -> tuple[Place, TrackSpec, list[str]]:
    """Return the named phase with its track and classes. If no phase is named, an open one is preferred."""
    slug, _, wanted = name.strip("/").partition("/")
    challenge = client.get(challenge_path(slug))
    phases = sorted(challenge["phases"], key=lambda phase: phase["state"] != "open")
    for phase in phases:
        if wanted in (phase["track"], f"{phase['track']}/{phase['name']}"):
            track = TrackSpec.model_validate(challenge["tracks"][phase["track"]])
            return Place(slug, phase["track"], phase["name"]), track, phase["classes"]
    raise Refusal(f"{name!r} names no track of {slug}. Write CHALLENGE/TRACK. {suggest(wanted, challenge['tracks'])}")


def _sample(client: Client, place: Place, store: Store) -> tuple[list[Item], list[StoredImage]]:
    items, images = [], []
    with zipfile.ZipFile(io.BytesIO(client.request("GET", f"{place.path}/sample").content)) as archive:
        for at, path in enumerate(sorted(map(PurePosixPath, archive.namelist()), key=lambda path: int(path.stem))):
            images.append(one := keep(decode(io.BytesIO(archive.read(str(path)))), store))
            items.append(Item(path.stem, one.width, one.height, "sample", sequence=path.parent.name or None, frame=at))
    return items, images
