"""A team's container in, a ranked board out, through the command line."""

import json

import httpx
import pytest

from sequester.containers.interpreter import python_image
from tests.support.challenges import BOX, COPY, OTHER_BOX, detector, values
from tests.support.images import shell_image

BRIGHTEN = """
from pathlib import Path
from PIL import Image, ImageOps

for path in Path("/input").glob("*.png"):
    ImageOps.autocontrast(Image.open(path), cutoff=1).save(Path("/output", path.name))
"""


@pytest.fixture(scope="module")
def enhancer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("enhancer")
    (folder / "enhance.py").write_text(BRIGHTEN)
    python_image(folder / "image.tar", folder / "enhance.py", ["PIL"])
    return folder / "image.tar"


def submit(server, token, phase, what, name):
    return server.json("submit", phase, what, "--name", name, "--external-data", "none", "--wait", token=token)


def test_enhancers_and_detectors_are_ranked_on_real_hazy_photos(either, shared, enhancer, tmp_path):
    organizer = either.admin.token
    applied = either.json("apply", shared / "challenges/haze.toml", "--wait", token=organizer)
    assert any("enhance/test is live and shares" in warning for warning in applied["warnings"])
    token = either.json("team", "create", "haze", "Clear skies", token=organizer)["token"]

    enhanced = submit(either, token, "haze/enhance/test", enhancer, "contrast")
    copied = submit(either, token, "haze/enhance/test", shell_image(tmp_path / "copy.tar", COPY), "copy")
    board = either.json("leaderboard", "haze/enhance/test")
    rows = {row["name"]: row for row in board["rows"]}
    assert values(rows["identity"])["map@0.5"] == 0.8181
    assert (rows["identity"]["team"], rows["identity"]["rank"]) == (None, None)
    assert (rows["contrast"]["team"], rows["contrast"]["rank"]) == ("Clear skies", 1)
    assert values(copied) == values(rows["copy"]) == values(rows["identity"])
    assert rows["copy"]["indistinguishable"]
    assert values(enhanced) == values(rows["contrast"]) != values(rows["identity"])
    assert httpx.get(f"{either.url}/api/v1/challenges/haze/tracks/enhance/phases/test/leaderboard").json() == board
    page = httpx.get(f"{either.url}/c/haze/enhance/test").text
    assert "Clear skies" in page and "0.8181" in page
    assert values(either.json("leaderboard", "haze/enhance/dry-run")["rows"][0])["map@0.5"] == 0.4501

    guess = shell_image(tmp_path / "guess.tar", detector((20, 20, 110, 230), "person"))
    sealed = submit(either, token, "haze/detect/final", guess, "guess")
    assert (sealed["status"], sealed["cells"]) == ("scored", None)
    assert either.json("leaderboard", "haze/detect/final", token=token)["rows"] == []
    either.json("reveal", "haze/detect/final", token=organizer)
    (row,) = either.json("leaderboard", "haze/detect/final")["rows"]
    assert 0 < values(row)["map@0.5"] == values(either.json("status", sealed["id"], token=token))["map@0.5"]
    assert row["cells"][0]["judge"] is None


def test_teams_are_ranked_on_made_up_data(small_on_either, enhancer):
    small = small_on_either.apply()
    server, right, wrong = small.server, small.team("Right"), small.team("Wrong")
    submit(server, wrong.token, small.detect, small.image(detector(OTHER_BOX)), "miss")
    submit(server, right.token, small.detect, small.image(detector(BOX)), "hit")
    rows = server.json("leaderboard", small.detect)["rows"]
    assert [(row["rank"], row["team"], values(row)["map@0.5"]) for row in rows] == [(1, "Right", 1), (2, "Wrong", 0)]

    submit(server, right.token, small.restore, enhancer, "contrast")
    entry, identity = server.json("leaderboard", small.restore)["rows"]
    psnr = entry["cells"][0]
    assert psnr["gain"] == pytest.approx(psnr["value"] - values(identity)["psnr"])
    assert psnr["gain_interval"][0] > 10 and psnr["rough"] and entry["indistinguishable"] is False
    assert "contrast" in server.run("leaderboard", small.restore, "--gains").stdout


def test_try_gives_the_servers_cells_with_no_server(small):
    small.apply(track={"decimals": 6})
    image = small.image(COPY)
    on_server = submit(small.server, small.team().token, small.restore, image, "copy")["cells"]
    for what in (image, "baseline:identity"):
        assert small.server.json("try", small.file, "restore/test", what)["cells"] == on_server
    assert values(small.server.json("try", small.file, "detect/test", small.predictions()))["map@0.5"] == 1


def test_try_shows_the_log_of_a_failed_run(small):
    done = small.server.run("try", small.edit().file, "restore/test", small.image("echo no weights; exit 3"))
    assert done.returncode == 1 and "no weights" in done.stderr and "crashed" in done.stderr


def test_a_saved_token_goes_only_to_its_own_server(small):
    small.apply()
    server, team = small.server, small.team("Saved")
    assert server.run("login", server.url, input="sqs_wrong\n").returncode == 1
    assert "as Saved" in server.run("login", server.url, input=f"{team.token}\n").stderr
    saved = server.home / "config/sequester/login.json"
    try:
        assert saved.stat().st_mode & 0o777 == 0o600
        assert server.json("submissions", small.detect)["quota"]["submissions_left"] == 5
        saved.write_text(json.dumps({"url": "https://elsewhere.invalid", "token": team.token}))
        assert "needs a token" in server.run("submissions", small.detect).stderr
    finally:
        saved.unlink()
