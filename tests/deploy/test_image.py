"""The images' install script on a miniature project, with the real venv and pip and no network."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.wheels import versions_in, write_project, write_wheel

ROOT = Path(__file__).parents[2]
LOCK = {"opencv": "5", "torch": "2.0", "torchvision": "0.1", "filelock": "2", "cuda-toolkit": "13"}
WITHOUT_CUDA = {name: version for name, version in LOCK.items() if name != "cuda-toolkit"}


def write_indexes(folder):
    """Write a stand-in for PyPI, and two for PyTorch's indexes, which lack the locked filelock."""

    def publish(index, name, version, *requires):
        write_wheel(folder / index / name, name, version, requires=requires)
        links = [f'<a href="{wheel.name}"></a>' for wheel in (folder / index / name).glob("*.whl")]
        (folder / index / name / "index.html").write_text("<!DOCTYPE html>" + "".join(links))

    for name, versions in {"opencv": "5 6", "filelock": "2 3", "cuda-toolkit": "12 13 14"}.items():
        for version in versions.split():
            publish("pypi", name, version)
    builds = {"pypi": ("", ["cuda-toolkit>=13"]), "cpu": ("+cpu", []), "cu12": ("+cu12", ["cuda-toolkit==12"])}
    for index, (build, cuda) in builds.items():
        publish(index, "filelock", "1")
        for torch, torchvision in [("2.0", "0.1"), ("3.0", "0.2")]:
            publish(index, "torch", torch + build, "filelock", *cuda)
            publish(index, "torchvision", torchvision + build, "torch")


@pytest.mark.parametrize(
    ("extra", "index", "expected"),
    [
        ("server", "cpu", {"opencv": "5"}),
        ("worker", "", LOCK),
        ("worker", "cpu", WITHOUT_CUDA | {"torch": "2.0+cpu", "torchvision": "0.1+cpu"}),
        ("worker", "cu12", LOCK | {"torch": "2.0+cu12", "torchvision": "0.1+cu12", "cuda-toolkit": "12"}),
    ],
)
def test_an_image_gets_the_locked_versions_with_any_build_of_torch(extra, index, expected, tmp_path):
    write_indexes(tmp_path)
    write_project(tmp_path / "src", ["opencv", "torch; extra == 'worker'", "torchvision; extra == 'worker'"])
    (tmp_path / "src/constraints.txt").write_text("".join(f"{name}=={version}\n" for name, version in LOCK.items()))
    # The script's folders move into this test's, and the commands that would change the machine do nothing.
    script = (ROOT / "deploy/image/install-dependencies").read_text()
    script = re.sub(r"/(opt|src|var)\b", lambda folder: f"{tmp_path}{folder[0]}", script)
    (tmp_path / "var/lib/apt/lists/partial").mkdir(parents=True)
    (programs := tmp_path / "path").mkdir()
    for name, body in {"useradd": "", "apt-get": "", "python3": f'exec "{sys.executable}" "$@"'}.items():
        (programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (programs / name).chmod(0o755)
    env = {
        "PATH": f"{programs}:{os.defpath}",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_INDEX_URL": (tmp_path / "pypi").as_uri(),
    }
    command = ["sh", "-c", script, "install-dependencies", extra, index and (tmp_path / index).as_uri()]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert versions_in(tmp_path / "opt/sequester") == expected


@pytest.mark.parametrize("name", ["Dockerfile", "gpu-runner/Dockerfile"])
def test_the_lock_reaches_the_install_script(name):
    assert "!constraints.txt" in (ROOT / ".dockerignore").read_text().splitlines()
    steps = r"(?m)^COPY .*\bconstraints\.txt .* /src/\nRUN sh /src/install-dependencies "
    assert re.search(steps, (ROOT / name).read_text())
