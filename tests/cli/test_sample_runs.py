import json
import subprocess
import sys

import numpy as np
import pytest

from sequester.datasets.image_files import decode
from sequester.errors import Refusal
from tests.support.challenges import COPY, detector
from tests.support.datasets import write

# What a team's laptop lacks.
BARE = """
import sys
sys.modules |= dict.fromkeys(["torch", "cv2", "skimage", "sqlalchemy", "fastapi", "celery", "scipy"])
from sequester.cli import main
main()
"""
WITH_TAIL = f"{COPY}; for f in $(find /output -type f); do echo stowaway >> $f; done; echo hello"


def try_it(small, team, *arguments):
    env = small.server.env | {"SEQUESTER_URL": small.server.url, "SEQUESTER_TOKEN": team.token}
    command = [sys.executable, "-c", BARE, "try", *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=200)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_the_sample_run_gives_the_same_outputs_on_the_server_and_at_home(small, tmp_path):
    team = small.apply(wait=False, track={"sequences": True}).team()
    image = small.image(f"{WITH_TAIL}; ls /input/*")
    options = ("--name=a", "--external-data=none", "--sample-only", "--outputs", tmp_path / "server")
    done = small.server.run("submit", small.restore, image, *options, token=team.token)
    assert done.returncode == 0, done.stderr
    assert all(words in done.stderr for words in ("hello", "000003.png", "Peak memory: ", "would take up to 0:"))
    home = try_it(small, team, f"{small.slug}/restore", image, "--outputs", tmp_path / "home")
    assert home.returncode == 0 and "000003.png" in home.stderr, home.stderr
    outputs = contents(tmp_path / "server")
    assert sorted(outputs) == ["0.png", "1.png", "2.png", "3.png"] and outputs == contents(tmp_path / "home")
    assert not any(b"stowaway" in content for content in outputs.values())
    number = team.submissions(small.restore)[0]["id"]
    with pytest.raises(Refusal, match="no submission"):
        small.team("Rival").download_sample_outputs(number, tmp_path / "rival")


def test_a_detector_gets_its_boxes_on_the_released_sample_and_never_on_secret_images(small, tmp_path):
    write(small.folder, {f"public/{name}.png": None for name in small.names})
    public = {"format": "images", "images": "public", "release": "images"}
    team = small.apply(wait=False, datasets={"public": public}, track={"sample": "public"}).team()
    first = small.enter(team, small.detect, detector())
    team.download_sample_outputs(first["id"], tmp_path / "boxes")
    assert contents(tmp_path / "boxes") == {f"{at}.txt": b"cat 0.9 8.0 8.0 30.0 30.0\n" for at in range(4)}
    again = small.enter(team, small.detect, detector())  # its sample is remembered, so it ran on secret images alone
    with pytest.raises(Refusal, match="no outputs on the sample"):
        team.download_sample_outputs(again["id"], tmp_path / "none")
    done = try_it(small, team, small.restore, small.image(COPY), "--outputs", tmp_path / "seen")
    assert done.returncode == 0, done.stderr
    assert np.array_equal(decode(tmp_path / "seen/1.png"), decode(small.folder / f"public/{small.names[3]}.png"))


def test_a_run_at_home_is_held_to_the_servers_limits(small):
    team = small.apply(wait=False, track={"time_limit": 1}).team()
    done = try_it(small, team, f"{small.slug}/detect", small.image("sleep 20"), "--json")
    assert done.returncode == 1 and json.loads(done.stdout)["failure"] == "time-limit"
    assert "detect" in try_it(small, team, f"{small.slug}/detekt", "image").stderr
