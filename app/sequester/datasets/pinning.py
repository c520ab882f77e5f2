"""Datasets and judges apart from any one machine: a table of settings, and its files by hash."""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TypeVar

from sequester.datasets import folders
from sequester.errors import Refusal
from sequester.spec import versions
from sequester.spec.base import SourceSpec
from sequester.spec.datasets import DatasetSpec
from sequester.storage.packing import fingerprint
from sequester.storage.store import Store, file_hash

S = TypeVar("S", bound=SourceSpec)
BATCH_SIZE = 100  # files for a thread at a time, as handing one over costs more than hashing a small one


def portable(spec: S) -> S:
    """Return the spec with each path changed to `key/file name`."""
    return spec.with_paths(lambda key, path: Path(key, path.name))


def local_files(spec: SourceSpec) -> dict[str, Path]:
    """Return every file that the table names, by its portable path."""
    files: dict[str, Path] = {}
    for key, path in spec.paths().items():
        if not path.exists():
            raise Refusal(f"{key}: {path} does not exist.")
        root = key if path.is_file() else f"{key}/{path.name}"
        files |= {f"{root}/{name}": file for name, file in folders.files(path).items() if file.is_file()}
    return files


def below_root(name: str) -> tuple[str, str]:
    """Split a portable path into its key and the path inside that key's folder. A single file keeps its name."""
    parts = name.split("/", 2)
    return parts[0], parts[-1]


def hashed(files: Mapping[str, Path]) -> dict[str, str]:
    paths = list(files.values())
    batches = [paths[start : start + BATCH_SIZE] for start in range(0, len(paths), BATCH_SIZE)]
    with ThreadPoolExecutor() as pool:
        hashes = chain.from_iterable(pool.map(lambda batch: list(map(file_hash, batch)), batches))
        return dict(zip(files, hashes, strict=True))


def source_key(spec: SourceSpec, files: Mapping[str, str]) -> str:
    """Return a key that changes when the images, truth or evidence might. `release` and `aliases` are left out."""
    reader = [versions.READERS] if isinstance(spec, DatasetSpec) else []
    return fingerprint(portable(spec).hashed_fields(without=("release", "aliases")), hash_by_key(files), *reader)


def hash_by_key(files: Mapping[str, str]) -> dict[str, str]:
    """Return one hash for all the files that each key names."""
    digests: dict[str, hashlib._Hash] = defaultdict(hashlib.sha256)
    for name in sorted(files):
        digests[name.partition("/")[0]].update(f"{name}\0{files[name]}".encode())
    return {key: digest.hexdigest() for key, digest in digests.items()}


def check_names(spec: SourceSpec, files: Mapping[str, str]) -> None:
    """Refuse a client's file names if they lead out of the folder in which `materialized` puts them."""
    roots = [[key, path.name] for key, path in spec.paths().items()]
    for parts in chain(roots, (name.split("/") for name in files)):
        if parts[:2] not in roots or any(p in ("", ".", "..") or "\0" in p or len(p.encode()) > 255 for p in parts):
            raise Refusal(f"{'/'.join(parts)!r} is not a file under one of the paths that the table names.")


@contextmanager
def materialized(spec: S, files: Mapping[str, str], store: Store) -> Iterator[S]:
    """Yield the table with its paths pointing at real files, which exist until the block ends."""
    with tempfile.TemporaryDirectory(dir=store.incoming) as name:
        folder = Path(name)
        store.fetch(files.values())
        for parent in {relative.rpartition("/")[0] for relative in files}:
            (folder / parent).mkdir(parents=True, exist_ok=True)
        for relative, blob in files.items():
            (folder / relative).symlink_to(store.path(blob))
        placed = portable(spec).with_paths(lambda _, path: folder / path)
        for path in placed.paths().values():
            if not path.exists():
                path.mkdir(parents=True)
        try:
            yield placed
        except Refusal as refusal:
            raise Refusal(str(refusal).replace(f"{folder}/", "")) from refusal
