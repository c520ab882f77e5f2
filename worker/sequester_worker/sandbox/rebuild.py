"""The archive that the engine is given: a team's files, readable by any user, under a config that we wrote."""

import hashlib
import math
import tarfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from sequester.containers import tars
from sequester.containers.build import Folder, closing, layer_bytes, member, variables
from sequester.containers.config import Process, read_config
from sequester.containers.image import Image, Layer
from sequester.storage.store import CHUNK, Store

LAYERS_LABEL = "sequester.layers"  # pairs of a layer's diff id as sent and as rebuilt
MAX_FILES = 2_000_000
MAX_PASSWD = 1 << 20
DEFAULTS = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "PYTHONUNBUFFERED": "1",
    "HF_HUB_OFFLINE": "1",
    # Caches that are written at run time. Those that hold weights, as TORCH_HOME and HF_HOME do, stay where they are.
    "CUDA_CACHE_PATH": "/tmp/cuda",
    "CUPY_CACHE_DIR": "/tmp/cupy",
    "HF_MODULES_CACHE": "/tmp/hf-modules",
    "MPLCONFIGDIR": "/tmp/matplotlib",
    "NUMBA_CACHE_DIR": "/tmp/numba",
    "TORCH_EXTENSIONS_DIR": "/tmp/torch-extensions",
    "TORCHINDUCTOR_CACHE_DIR": "/tmp/inductor",
    "TRITON_CACHE_DIR": "/tmp/triton",
    "YOLO_CONFIG_DIR": "/tmp",
}


def rebuilt(image: Image, store: Store, tag: str, user: tuple[int, int], held: list[str]) -> Iterator[bytes]:
    """Yield the archive. `held` has the rebuilt diff ids of the first layers, which the engine has and are left out."""
    diff_ids = list(held)
    files = iter(range(MAX_FILES))
    for number, layer in enumerate(image.layers[len(held) :], len(held)):
        # With room for an end marker, which some builders leave out.
        size = (math.ceil(layer.unpacked / tars.BLOCK) + 2) * tars.BLOCK
        yield from member(f"{number}.tar", size, _filled(_widened(store.path(layer.blob), files), size, diff_ids))
    process = read_config(store.path(image.config)).process
    env = {name: value for name, value in process.variables.items() if not name.startswith("NVIDIA_")}
    env["HOME"] = env.get("HOME") or _home(process, image.layers, store)
    top = _top_layer(user, env["HOME"])
    yield from member(f"{len(diff_ids)}.tar", len(top), [top])
    pairs = [(layer.diff_id, diff_id) for layer, diff_id in zip(image.layers, diff_ids, strict=True)]
    settings = {
        "Entrypoint": process.entrypoint,
        "Cmd": process.cmd,
        "Env": variables(DEFAULTS | env),
        "WorkingDir": "/" + tars.normal(process.working_dir or ""),
        "Labels": {LAYERS_LABEL: msgspec.json.encode(pairs).decode()},
    }
    diff_ids.append(hashlib.sha256(top).hexdigest())
    yield from closing(settings, [f"{number}.tar" for number in range(len(diff_ids))], diff_ids, tag)


def _widened(path: Path, files: Iterator[int]) -> Iterator[bytes]:
    with tars.decompressed(path) as stream:
        for entry in tars.entries(stream):
            if next(files, None) is None:
                raise tars.Damaged(f"it holds over {MAX_FILES:,} files")
            yield entry.extensions + _readable(entry.header, entry.info)
            yield from entry.body
            yield tars.padding(entry.info.size)


def _readable(header: bytes, info: tarfile.TarInfo) -> bytes:
    """Return the header with a mode that lets all users read the file, and enter or run it if any could.

    Set-id bits are removed.
    """
    mode = info.mode & 0o1777 | (0o555 if info.isdir() or info.mode & 0o111 else 0o444)
    if mode == info.mode:
        return header
    block = bytearray(header)
    block[100:108] = b"%07o\0" % mode
    block[148:156] = b" " * 8  # the checksum counts its own field as spaces
    block[148:155] = b"%06o\0" % sum(block)
    return bytes(block)


def _filled(pieces: Iterator[bytes], size: int, diff_ids: list[str]) -> Iterator[bytes]:
    """Yield the pieces in large chunks, then zeros up to `size`. The hash of it all is added to `diff_ids`."""
    digest, chunk = hashlib.sha256(), bytearray()
    while size > 0:
        piece = next(pieces, None)
        chunk += bytes(min(CHUNK, size - len(chunk))) if piece is None else piece
        if len(chunk) >= min(CHUNK, size):
            digest.update(chunk)
            size -= len(chunk)
            yield bytes(chunk)
            chunk.clear()
    diff_ids.append(digest.hexdigest())


def _top_layer(user: tuple[int, int], home: str) -> bytes:
    """Return a layer with an account for our user, and plain folders wherever we mount, whatever the image has."""
    uid, gid = user
    passwd = f"root:x:0:0::/root:/bin/sh\nsandbox:x:{uid}:{gid}::{home}:/bin/sh\n"
    group = f"root:x:0:\nsandbox:x:{gid}:\n"
    folders = dict.fromkeys(["input", "output", "tmp", "dev", "proc", "sys"], Folder())
    return layer_bytes({**folders, "tmp": Folder(0o1777), "etc/passwd": passwd.encode(), "etc/group": group.encode()})


def _home(process: Process, layers: list[Layer], store: Store) -> str:
    """Return the home of the image's own user, under which libraries look for the weights that were baked in."""
    user = (process.user or "").partition(":")[0]
    if user in ("", "root", "0"):
        return "/root"
    accounts = [line.split(":") for line in _passwd(layers, store).splitlines()]
    return next((fields[5] for fields in accounts if len(fields) > 5 and user in (fields[0], fields[2])), "/")


def _passwd(layers: list[Layer], store: Store) -> str:
    for layer in reversed(layers):
        with tars.decompressed(store.path(layer.blob)) as stream:
            for entry in tars.entries(stream):
                if entry.info.name == "etc/passwd" and entry.info.size <= MAX_PASSWD:
                    return b"".join(entry.body).decode(errors="replace")
    return ""
