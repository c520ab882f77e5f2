"""Works out which image a user means, and sends what the server lacks of it."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from sequester.client.connection import ServerRefusal
from sequester.client.uploads import Progress, Uploader
from sequester.containers.archive import find_image
from sequester.containers.extend import extended
from sequester.containers.image import ImageLimits, check_count
from sequester.containers.local import archive_of
from sequester.containers.parts import Unsent
from sequester.errors import Refusal


def send(uploader: Uploader, what: str, add: Sequence[str], progress: Progress) -> str:
    is_file = Path(what).is_file()
    if not (is_file or add) and (digest := _on_server(uploader, what)):
        return digest
    stated = uploader.connection.get(f"{uploader.challenge}/storage")
    limits = ImageLimits(stated["max_image_size"], stated["max_image_unpacked"], stated["max_image_layers"])
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if add and not is_file:
            base = _offered(uploader, what)
            image = extended(base["config"].encode(), base["layers"], add, scratch)
        else:
            image = find_image(archive_of(what, scratch), scratch, limits)
            if add:
                more = extended(image.parts[image.config].read(), image.layers, add, scratch)
                image = Unsent(
                    more.config, more.layers, {blob: image.parts[blob] for blob in image.layers} | more.parts
                )
        check_count(image.layers, limits)
        return uploader.send_image(image, progress)


def _on_server(uploader: Uploader, what: str) -> str | None:
    """Return the digest if `what` names an image on the server.

    HOST/CHALLENGE/NAME:TAG with this server's host means the pushed image, even if a local image has that name.
    """
    host, _, rest = what.partition("/")
    slug, _, reference = rest.partition("/")
    pushed = _plain(host) == _plain(urlsplit(uploader.connection.url).netloc)
    if pushed and uploader.challenge.endswith(f"/{slug}") and reference:
        return str(uploader.connection.get(f"{uploader.challenge}/images/{quote(reference)}")["digest"])
    if re.fullmatch(r"(sha256:)?[0-9a-f]{64}", what):
        try:
            return str(uploader.connection.get(f"{uploader.challenge}/images/{what}")["digest"])
        except ServerRefusal as refusal:
            if refusal.status != 404:
                raise
    return None


def _plain(host: str) -> str:
    return re.sub(r":(80|443)$", "", host.lower()).replace("localhost", "127.0.0.1")


def _offered(uploader: Uploader, name: str) -> dict[str, Any]:
    names = [base["name"] for base in uploader.connection.pages(f"{uploader.challenge}/bases")]
    if name not in names:
        offered = f"It offers {', '.join(names)}." if names else "It offers none: ask the organizers."
        raise Refusal(f"{name} is neither a file nor a base of this challenge. {offered}")
    return dict(uploader.connection.get(f"{uploader.challenge}/bases/{name}"))
