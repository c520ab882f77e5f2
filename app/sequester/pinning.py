"""Datasets and judges apart from any one machine: a table of settings, and its files by hash."""

import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sequester.errors import Refusal
from sequester.packing import fingerprint
from sequester.spec.base import SourceSpec
from sequester.store import Store, file_hash

S = TypeVar("S", bound=SourceSpec)


def portable(spec: S) -> S:
    """Each path becomes `key/its own name`."""
    return spec.with_paths(lambda key, path: Path(key, path.name))


def local_files(spec: SourceSpec) -> dict[str, Path]:
    """Every file that the table names, by its portable path."""
    files: dict[str, Path] = {}
    for key, path in spec.paths().items():
        if not path.exists():
            raise Refusal(f"{key}: {path} does not exist.")
        files |= {f"{key}/{file.relative_to(path.parent).as_posix()}": file for file in _walk(path)}
    return files


def _walk(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if not child.name.startswith("."):
                yield from _walk(child)


def hashed(files: Mapping[str, Path]) -> dict[str, str]:
    with ThreadPoolExecutor() as pool:
        return dict(zip(files, pool.map(file_hash, files.values()), strict=True))


def source_key(spec: SourceSpec, files: Mapping[str, str]) -> str:
    """Changes when the pictures, the truth or a judge's evidence might. Who may see it, and aliases, are not that."""
    return fingerprint(portable(spec).model_dump(mode="json", exclude={"release", "aliases"}), dict(files))


def check_names(spec: SourceSpec, files: Mapping[str, str]) -> None:
    """A client's names must not lead out of the folder in which `materialized` lays them."""
    roots = [[key, path.name] for key, path in spec.paths().items()]
    for parts in roots + [name.split("/") for name in files]:
        if parts[:2] not in roots or any(p in ("", ".", "..") or "\0" in p or len(p.encode()) > 255 for p in parts):
            raise Refusal(f"{'/'.join(parts)!r} is not a file under one of the paths that the table names.")


@contextmanager
def materialized(spec: S, files: Mapping[str, str], store: Store) -> Iterator[S]:
    """The table with its paths pointing at real files, for as long as the block lasts."""
    with tempfile.TemporaryDirectory(dir=store.incoming) as name:
        folder = Path(name)
        store.fetch(files.values())
        for relative, blob in files.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).symlink_to(store.path(blob).absolute())
        placed = portable(spec).with_paths(lambda _, path: folder / path)
        for path in placed.paths().values():
            if not path.exists():
                path.mkdir(parents=True)
        try:
            yield placed
        except Refusal as refusal:
            raise Refusal(str(refusal).replace(f"{folder}/", "")) from refusal
