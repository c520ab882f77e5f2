"""An image made from the running Python, for where no base image can be pulled."""

import importlib.metadata
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path

from sequester.containers.build import Link, Node, write_archive
from sequester.errors import Refusal

PYTHON = "/usr/local/bin/python3"
STDLIB = f"/usr/local/{sys.platlibdir}/{Path(sysconfig.get_path('stdlib')).name}"
PACKAGES = "/opt/packages"
LIBRARIES = "/opt/lib"
UNNEEDED = re.compile(
    r"__pycache__|(site|dist)-packages|tests?|idlelib|_?tkinter.*|_imagingtk.*|turtledemo|ensurepip|lib2to3|pydoc_data"
    r"|config-3.*|_test.*\.so|.*\.(a|h|pyi|pyc|dist-info)"
)
LIST_IMPORTS = """
import argparse, importlib, json, pathlib, shutil, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
if "PIL" in sys.modules:
    importlib.import_module("PIL.Image").preinit()
print(*(getattr(module, "__file__", "") for module in list(sys.modules.values())), sep="\\n")
"""


def python_image(path: Path, script: Path, packages: Sequence[str] = ("numpy", "PIL")) -> None:
    """Write an archive that runs `script`. `packages` are named as they are imported, and bring no dependencies."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or not shutil.which("ldd"):
        raise Refusal("An image can be made from the local Python only on x86-64 Linux with ldd. Use `docker build`.")
    files = {PYTHON: Path(sys.executable).resolve()} | _tree(Path(sysconfig.get_path("stdlib")), STDLIB)
    for package in packages:
        files |= _package(package)
    base: dict[str, Node] = {**files, **_libraries(files.values()), **_bytecode(files, packages)}
    base["/usr/local/bin/python"] = Link("python3")
    env = {"PATH": "/usr/local/bin", "PYTHONHOME": "/usr/local", "PYTHONPATH": PACKAGES, "LD_LIBRARY_PATH": LIBRARIES}
    entry = f"/app/{script.name}"
    write_archive(path, layers=[base, {entry: script}], command=[PYTHON, entry], env=env, workdir="/app")


def _tree(folder: Path, place: str) -> dict[str, Path]:
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not UNNEEDED.fullmatch(name)]
        for file in (Path(parent, name) for name in names if not UNNEEDED.fullmatch(name)):
            if file.is_file():
                found[f"{place}/{file.relative_to(folder)}"] = file
    return found


def _package(name: str) -> dict[str, Path]:
    spec = importlib.util.find_spec(name)
    if not spec or not spec.origin:
        raise Refusal(f"The package {name} is not installed, so it cannot go into the image. Install it with pip.")
    origin = Path(spec.origin)
    if not spec.submodule_search_locations:
        return {f"{PACKAGES}/{origin.name}": origin}
    files = _tree(origin.parent, f"{PACKAGES}/{name}")
    # A wheel keeps its shared libraries beside the package, under the distribution's name: pillow.libs for PIL.
    for bundled in origin.parents[1].glob("*.libs"):
        for distribution in importlib.metadata.distributions(name=bundled.stem):
            if f"\n{name}/" in (distribution.read_text("RECORD") or ""):
                files |= _tree(bundled, f"{PACKAGES}/{bundled.name}")
    return files


def _libraries(files: Iterable[Path]) -> dict[str, Path]:
    present = {file.resolve() for file in files if ".so" in file.suffixes} | {Path(sys.executable).resolve()}
    listing = subprocess.run(["ldd", *sorted(present)], capture_output=True, text=True).stdout
    needed = {f"{LIBRARIES}/{name}": file for name, file in re.findall(r"\t([^/\s]+) => (/.+) \(0x", listing)}
    loaders = {file: file for file in re.findall(r"\t(/\S+) (?:=> .+ )?\(0x", listing)}
    return {place: Path(file) for place, file in (needed | loaders).items() if Path(file).resolve() not in present}


def _bytecode(files: dict[str, Path], packages: Sequence[str]) -> dict[str, bytes]:
    """Compile ahead of time, because a read-only image would compile its imports at every start."""
    command = [sys.executable, "-c", LIST_IMPORTS, *packages]
    imported = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())
    compiled = {}
    for place, file in files.items():
        if str(file) in imported and (cache := Path(importlib.util.cache_from_source(file))).exists():
            code = cache.read_bytes()
            # PEP 552: with flags of 1, the source's time stamp is not looked at.
            compiled[importlib.util.cache_from_source(place)] = code[:4] + (1).to_bytes(12, "little") + code[16:]
    return compiled
