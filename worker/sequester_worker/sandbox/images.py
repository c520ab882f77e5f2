"""Our images in the engine: loaded once, sharing layers, and evicted to a budget."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

import msgspec
from docker.errors import APIError

from sequester.containers.image import Image
from sequester.containers.tars import Damaged
from sequester.errors import Failure, RunFailed, Unavailable
from sequester.storage.packing import fingerprint
from sequester.storage.store import Store
from sequester_worker.sandbox.connection import Engine, client, connect
from sequester_worker.sandbox.host import Host, LowDisk
from sequester_worker.sandbox.rebuild import DEFAULTS, LAYERS_LABEL, rebuilt

REPOSITORY = "localhost/sequester"
LOAD_SECONDS = 3600
BAD_LAYER = re.compile(
    r"processing tar file|ApplyLayer|failed to (register|extract) layer|max depth|invalid"
    # Newer engines give only the call that failed.
    r"|^(sym)?link(at)? |(is|not) a directory|file exists|name too long|levels of symbolic links|escapes",
    re.I,
)
FULL = re.compile(r": (no space left on device|disk quota exceeded)$", re.I)  # a file's name may come before it
HOST_FAULT = re.compile(r"no space left|quota exceeded|input/output error|cannot allocate|signal: killed", re.I)


def use(image: Image, host: Host) -> str:
    """Mark the image as just used, and return our name for it."""
    tag = fingerprint(image.digest, connect(host.engine).user, DEFAULTS)
    (host.folder("images") / tag).touch()
    return f"{REPOSITORY}:{tag}"


def load(image: Image, host: Host, store: Store, check: Callable[[], None]) -> None:
    """Load the image into the engine. `check` is called between chunks, and raises to stop."""
    engine, name = connect(host.engine), use(image, host)

    def send(held: list[str]) -> str:
        # The engine keeps the archive until it has unpacked it.
        host.require_room(2 * sum(layer.unpacked for layer in image.layers[len(held) :]))
        return _load(host, rebuilt(image, store, name, engine.user, held), check)

    held = _held_layers(image, engine) if engine.shares_layers else []
    try:
        error = send(held)
        if error and held:
            error = send([])
    except Damaged as damage:
        raise RunFailed(Failure.BAD_IMAGE, f"A layer of the image cannot be unpacked: {damage}.") from damage
    if error:
        _remove(engine, name)  # the containerd store keeps an image that it could not unpack
    if FULL.search(error):
        raise LowDisk(f"The container engine's disk is full: {error}")
    if BAD_LAYER.search(error) and not HOST_FAULT.search(error):
        raise RunFailed(Failure.BAD_IMAGE, f"The image cannot be unpacked: {error}")
    if error:
        raise Unavailable(f"The container engine failed to load an image: {error}")


def evict(host: Host, budget: int) -> None:
    """Remove this installation's least recently used images until the rest fit. A shared layer counts each time."""
    engine = connect(host.engine)
    sizes = {name: image["Size"] for image in engine.api.images(REPOSITORY) for name in image["RepoTags"] or []}
    for mark in sorted(host.folder("images").iterdir(), key=lambda mark: mark.stat().st_mtime, reverse=True):
        name = f"{REPOSITORY}:{mark.name}"
        budget -= sizes.get(name, 0)
        if budget < 0 and name in sizes and _remove(engine, name):
            mark.unlink(missing_ok=True)


def _remove(engine: Engine, name: str) -> bool:
    try:
        engine.api.remove_image(name)
    except APIError as error:
        if error.status_code not in (404, 409):  # gone, or in use
            raise
        return False
    return True


def _held_layers(image: Image, engine: Engine) -> list[str]:
    """Return the longest run of the image's first layers that the engine has."""
    longest: list[str] = []
    for other in engine.api.images(REPOSITORY, filters={"label": LAYERS_LABEL}):
        pairs = msgspec.json.decode(other["Labels"][LAYERS_LABEL], type=list[tuple[str, str]])
        shared = takewhile(lambda both: both[0].diff_id == both[1][0], zip(image.layers, pairs, strict=False))
        longest = max(longest, [diff_id for _, (_, diff_id) in shared], key=len)
    return longest


def _load(host: Host, archive: Iterator[bytes], check: Callable[[], None]) -> str:
    """Send the archive to the engine, and return its error message, or an empty string."""

    def chunks() -> Iterator[bytes]:
        for chunk in filter(None, archive):
            check()
            yield chunk

    try:
        with client(host.engine, LOAD_SECONDS) as api:
            messages = list(api.load_image(chunks(), quiet=True))
    except APIError as error:
        return str(error.explanation or error)
    # An engine on the containerd store reports a failed unpacking as progress.
    texts = (message.get("errorDetail", {}).get("message") or message.get("stream", "") for message in messages)
    return " ".join(text for text in texts if not text.startswith("Loaded image")).strip()
