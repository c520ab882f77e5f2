"""The built distribution, installed outside the checkout."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import pytest

from tests.support import servers
from tests.support.challenges import values

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def installed(folder, *arguments):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, *arguments], check=True, capture_output=True)
    return folder / "bin"


def test_the_wheel_migrates_and_serves_a_page(wheel, tmp_path, monkeypatch, engine):
    programs = installed(tmp_path / "venv", "--no-deps", wheel)
    # It borrows the dependencies, as a plain path: the editable install there is a .pth file, which is then not read.
    borrowed = Path(pytest.__file__).parents[1]
    Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "venv"}), "borrowed.pth").write_text(str(borrowed))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(servers, "SEQUESTER", [programs / "sequester"])
    where = [programs / "python", "-c", "import sequester_migrations as m; print(m.__file__)"]
    assert subprocess.check_output(where, text=True).startswith(str(tmp_path))
    with servers.Server(tmp_path / "home", engine) as server:
        server.serve("--no-workers")
        assert server.admin.get("/me")["email"] == "organizer@example.org"
        assert "Challenges" in httpx.get(server.url).text
        assert httpx.get(f"{server.url}/static/site.css").is_success


def test_the_base_install_has_no_torch_and_applies_submits_and_scores(wheel, small, tmp_path, monkeypatch):
    programs = installed(tmp_path / "venv", wheel)
    assert subprocess.run([programs / "python", "-c", "import torch"], capture_output=True).returncode == 1
    server, organizer = small.server, small.server.admin.token
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(servers, "SEQUESTER", [programs / "sequester"])
    server.json("apply", small.edit().file, token=organizer)
    entry = (small.restore, small.image("cp /input/* /output"), "--name", "a", "--external-data", "none", "--wait")
    assert server.json("submit", *entry, token=small.team().token)["status"] == "scored"
    scoring = ("--truth", small.folder / "labels", "--format", "voc", "--predictions", small.predictions())
    assert values(json.loads(server.run("score", *scoring, "--metric", "map@0.5", "--json").stdout)) == {"map@0.5": 1}
    assert "sequester[worker]" in server.run("serve").stderr
