"""Picks the one image that an archive holds, from Docker's manifest.json and the OCI index.json."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated

import msgspec

from sequester.containers.config import PLATFORM, Config, read_document, wrong_platform
from sequester.containers.parts import Part
from sequester.containers.tars import normal
from sequester.errors import Refusal

SAVE = "`docker save -o image.tar NAME:TAG`"
MAX_MANIFESTS = 100


class Saved(msgspec.Struct, rename="pascal"):
    config: str
    layers: list[str] | None = None


class Descriptor(msgspec.Struct):
    digest: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9]{1,20}:[0-9a-f]{1,128}$")]

    @property
    def blob(self) -> str:
        return self.digest.removeprefix("sha256:")

    @property
    def name(self) -> str:
        return "blobs/" + self.digest.replace(":", "/")


class Manifest(msgspec.Struct, rename="camel"):
    """An index has manifests, and an image has a config and layers."""

    media_type: str | None = None
    manifests: list[Descriptor] | None = None
    config: Descriptor | None = None
    layers: list[Descriptor] | None = None


@dataclass(frozen=True)
class Listed:
    config: str
    layers: list[str]


def pick(files: Mapping[str, Part]) -> tuple[Part, list[Part]]:
    """Return the image's config and layers. `files` gives one part for one content."""
    if "manifest.json" not in files and "index.json" not in files:
        raise Refusal(f"The archive has no manifest, so it is cut short or is no image. Run {SAVE}. Zip predictions.")
    listed = [*_saved(files), *_indexed(files)]
    if len(listed) > MAX_MANIFESTS:
        raise _several(len(listed))
    configs = {image.config for image in listed} & files.keys()
    platforms = {name: read_document(files[name], Config, "config").platform for name in configs}
    # Attestations are listed as images for no platform, and a multi-platform index lists images that were never pulled.
    listed = [image for image in listed if platforms.get(image.config) != "unknown/unknown"]
    whole = [image for image in listed if all(name in files for name in (image.config, *image.layers))]
    if not whole:
        missing = next((name for image in listed for name in (image.config, *image.layers) if name not in files), None)
        lack = f"lacks {missing[:200]}, a part of its image" if missing else "holds no image"
        raise Refusal(f"The archive {lack}. Run {SAVE} again, and send the whole file.")
    fitting = [image for image in whole if platforms[image.config] == PLATFORM]
    if not fitting:
        raise wrong_platform(platforms[whole[0].config])
    if (count := len({files[image.config] for image in fitting})) > 1:
        raise _several(count)
    return files[fitting[0].config], [files[name] for name in fitting[0].layers]


def _several(count: int) -> Refusal:
    return Refusal(f"The archive holds {count} images. Save one, with its tag: {SAVE}.")


def _saved(files: Mapping[str, Part]) -> Iterator[Listed]:
    if "manifest.json" in files:
        for saved in read_document(files["manifest.json"], list[Saved], "manifest.json"):
            yield Listed(normal(saved.config), [normal(name) for name in saved.layers or []])


def _indexed(files: Mapping[str, Part]) -> Iterator[Listed]:
    waiting, seen = ["index.json"], set()
    while waiting:
        if (name := waiting.pop()) in seen or name not in files:
            continue
        seen.add(name)
        if len(seen) > MAX_MANIFESTS:
            raise _several(len(seen))
        manifest = read_document(files[name], Manifest, "index")
        waiting += [child.name for child in manifest.manifests or []]
        if manifest.config:
            yield Listed(manifest.config.name, [layer.name for layer in manifest.layers or []])
