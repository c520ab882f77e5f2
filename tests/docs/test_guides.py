"""The shell blocks of the organizer's and the team's guides, as they are written and in their order."""

import json
import os
import subprocess
import sys
from pathlib import Path

from sequester.containers.interpreter import python_image
from tests.support.datasets import noise, write
from tests.support.manual import ROOT, blocks
from tests.support.people import Person
from tests.support.servers import Server

ADDRESSES = ("http://127.0.0.1:8000", "https://challenges.example.org")


def follow(text, server, folder, typed=""):
    """Runs the text's blocks as the person whose folder this is, and returns what they printed."""
    script = "".join(blocks(text, "sh"))
    for address in ADDRESSES:
        script = script.replace(address, server.url)
    path = os.pathsep.join([str(Path(sys.executable).parent), server.env["PATH"]])
    env = server.env | {"PATH": path, "XDG_CONFIG_HOME": str(folder / "config")}
    folder.mkdir(exist_ok=True)
    command = ["bash", "-exo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=env, input=typed, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, f"{done.stdout}\n{done.stderr}"
    return done.stdout


def test_the_guides_lead_from_first_start_to_the_report(tmp_path, engine):
    organizer, team = tmp_path / "organizer", tmp_path / "team"
    before, after = (ROOT / "docs/organizers.md").read_text().split("\n## Changing it\n")
    for at, split in enumerate(["validation", "test"] * 4):
        write(organizer / split, {f"clean/{at}.png": noise(at), f"hazy/{at}.png": noise(at) // 2 + 100})
    (organizer / "challenge.toml").write_text(*blocks(before, "toml"))
    python_image(organizer / "python.tar", ROOT / "app/sequester/tasks/detection/kit/detect.py")

    with Server(tmp_path / "home", engine) as server:
        server.serve()
        follow(before, server, organizer)

        server._admin = signed_in(server, organizer)
        member = Person(server).signed_up("haze").client()
        follow((ROOT / "docs/teams.md").read_text(), server, team, typed=member.token)
        assert (team / "validation.zip").exists()
        (sent,) = member.pages("/challenges/haze/tracks/enhance/phases/final/submissions")
        assert "scored. Its score is sealed" in server.run("status", sent["id"], token=member.token).stderr

        printed = follow(after.replace(" ID\n", f" {sent['id']}\n"), server, organizer)
        assert "Night Owls" in printed
        assert member.submission(sent["id"])["cells"]
        assert "Night Owls" in (organizer / "haze-report/report.html").read_text()


def signed_in(server, folder):
    return server.client(json.loads((folder / "config/sequester/login.json").read_text())["token"])
