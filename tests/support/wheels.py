"""Tiny Python packages, for tests that run the real pip with no network."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import shutil

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    shutil.copy("sequester-1-py3-none-any.whl", wheel_directory)
    return "sequester-1-py3-none-any.whl"

build_editable = build_wheel
"""


def write_wheel(
    folder: Path, name: str, version: str, files: dict[str, str] | None = None, requires: Sequence[str] = ()
) -> None:
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Provides-Extra: {extra}" for extra in ("server", "worker", "dev")]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
    files = (files or {}) | {
        f"{stem}.dist-info/METADATA": "\n".join(metadata) + "\n",
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{stem}.dist-info/RECORD": "",
    }
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


def write_project(folder: Path, requires: Sequence[str], files: dict[str, str] | None = None) -> None:
    """Write a project named sequester, which pip can build without fetching a build tool."""
    write_wheel(folder, "sequester", "1", files, requires)
    (folder / "pyproject.toml").write_text(PYPROJECT)
    (folder / "backend.py").write_text(BACKEND)


def versions_in(venv: Path) -> dict[str, str]:
    """Return the version of each package in this environment, except those that come with it."""
    found = dict(record.stem.split("-") for record in venv.glob("lib/*/site-packages/*.dist-info"))
    return {name.replace("_", "-"): version for name, version in found.items() if name not in ("pip", "setuptools")}
