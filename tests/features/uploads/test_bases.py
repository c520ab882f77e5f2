import tarfile

import pytest

from sequester.client import Client
from sequester.containers.extend import extended
from sequester.errors import Refusal
from tests.support.archives import config
from tests.support.challenges import detector, values
from tests.support.datasets import write
from tests.support.pushing import Sender
from tests.support.relay import Relay


def test_a_team_with_no_engine_builds_on_a_base_and_sends_only_its_own_files(small, tmp_path):
    server, team = small.server, Sender(small.apply(wait=False))
    offer = ("bases", "offer", small.slug, "shell", small.image("exit 1"))
    assert server.run(*offer, token=server.admin.token).returncode == 0
    [base] = team.client.bases(small.slug)
    with pytest.raises(Refusal, match="Only the organizers"):
        team.client.offer_base(small.slug, "own", base["digest"])
    with pytest.raises(Refusal, match="offered as the base shell"):
        server.admin.delete_image(small.slug, base["digest"])
    code = write(tmp_path / "code", {"find.sh": f". /weights/settings; {detector(label='$label')}"})
    added = [code, f"{write(tmp_path / 'weights', {'settings': 'label=cat'})}:/weights"]

    team.client.download_base(small.slug, "shell", archive := tmp_path / "shell.tar")
    with Relay(server.port) as relay:
        client = Client(relay.url, team.token)
        assert client.send_image(small.slug, archive, add=added) == client.send_image(small.slug, "shell", add=added)
        assert client.send_image(small.slug, archive) == base["digest"]
    assert relay.sent < 50_000 < base["size"] / 10

    options = ("--base", archive, *(f"--add={each}" for each in added), "--command", "sh find.sh", "--wait")
    server.admin.withdraw_base(small.slug, "shell")
    server.admin.delete_image(small.slug, base["digest"])
    entry = server.json("submit", small.detect, "--name=a", "--external-data=none", *options, token=team.token)
    assert values(entry)["map@0.5"] == 1
    with pytest.raises(Refusal, match="neither a file nor a base"):
        team.client.send_image(small.slug, "shell", add=added)


def test_a_base_is_for_the_teams_of_its_own_challenge(challenge, small, team):
    admin = small.apply(wait=False).server.admin
    admin.offer_base(small.slug, "shell", admin.send_image(small.slug, small.image("true")))
    layers = {"blobs": admin.get(f"/challenges/{small.slug}/bases/shell")["layers"]}
    assert team.api.post("images/missing", json=layers).json() == layers
    assert Sender(small).registry.head(f"blobs/sha256:{layers['blobs'][0]}").status_code == 200
    with pytest.raises(Refusal, match="in no team"):
        team.client.bases(small.slug)


def test_links_out_of_an_added_folder_are_followed_and_links_within_it_are_kept(tmp_path):
    write(tmp_path, {"code/main.py": "", "code/.git/HEAD": "", "scratch/weights/model.pt": "weights"})
    (tmp_path / "code/weights").symlink_to(tmp_path / "scratch/weights")
    (tmp_path / "code/run.py").symlink_to("main.py")
    image = extended(config(), ["a", "b", "c"], [str(tmp_path / "code")], tmp_path)
    with tarfile.open(image.parts[image.layers[-1]].file) as layer:
        assert layer.getnames() == ["app", "app/main.py", "app/run.py", "app/weights", "app/weights/model.pt"]
        assert layer.getmember("app/run.py").linkname == "main.py"
        assert layer.extractfile("app/weights/model.pt").read() == b"weights"


@pytest.mark.parametrize(
    ("addition", "advice"),
    [("absent", "no folder"), ("code:/tmp/code", "replaces that folder"), ("empty", "is empty"), ("code", "holds it")],
)
def test_a_folder_that_cannot_be_added_is_refused(tmp_path, addition, advice):
    write(tmp_path, {"code/main.py": ""})
    (tmp_path / "empty").mkdir()
    (tmp_path / "code/up").symlink_to(tmp_path / "code")
    with pytest.raises(Refusal, match=advice):
        extended(config(), ["a", "b", "c"], [f"{tmp_path}/{addition}"], tmp_path)
