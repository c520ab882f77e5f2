import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sequester.containers.build import member
from sequester.errors import Refusal
from tests.support.archives import config, sha, tar
from tests.support.challenges import Small, detector
from tests.support.pushing import TUS, Sender, new_layer
from tests.support.servers import Server, eventually

EXPIRE = """
from sequester.infra.database import transaction
from sequester.features.uploads import uploads
with transaction() as db:
    print(uploads.expire(db))
"""
LIMITS = {"team_storage": "1MB", "max_image_size": "400KB", "max_image_unpacked": "600KB", "max_image_layers": 3}


def api_alone(folder, **settings):
    """An API with no worker, and a challenge that has only its name."""
    with Server(folder / "home", "unix:///absent", **settings) as server:
        server.serve("--no-workers")
        small = Small(server, folder)
        server.admin.post("/challenges", {"slug": small.slug})
        yield small


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    yield from api_alone(tmp_path_factory.mktemp("limited"), **LIMITS)


@pytest.fixture
def roomy(tmp_path):
    yield from api_alone(tmp_path)


@pytest.fixture
def full(tmp_path):
    yield from api_alone(tmp_path, disk_reserve="1000PB")


def test_unfinished_uploads_count_even_when_they_start_at_once(limited):
    team = Sender(limited)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(team.start, [400_000] * 8))
    assert sorted(answer.status_code for answer in answers) == [201] * 2 + [413] * 6
    refused = team.put_blob(bytes(300_000))
    assert refused.status_code == 413 and "sequester images prune" in refused.text
    assert Sender(limited).start(400_000).status_code == 201
    assert team.client.prune(team.slug)["used"] == 0 and team.put_blob(bytes(300_000)).status_code == 201


def test_deleting_an_image_frees_the_layers_that_no_other_has(limited):
    team, shared = Sender(limited), new_layer(100_000)
    for tag in "abc":
        team.push([shared, new_layer(250_000)], tag).raise_for_status()
    assert team.put_blob(last := new_layer(250_000)).status_code == 413
    team.client.delete_image(team.slug, "model:a")
    assert 600_000 < team.used < 700_000 and team.put_blob(last).status_code == 201
    assert team.api.post("images/missing", json={"blobs": [sha(shared)]}).json() == {"blobs": []}
    first = team.api.get("images", params={"limit": 1}).json()
    second = team.api.get("images", params={"before": first["next"]}).json()
    assert [image["tags"] for image in first["items"] + second["items"]] == [["model:c"], ["model:b"]]


@pytest.mark.parametrize(
    ("layers", "advice"),
    [
        ([new_layer(250_000), new_layer(250_000)], "is over"),
        ([tar({"zeros": bytes(700_000)})], "unpacks to over"),
        ([new_layer() for _ in range(4)], "4 layers, and the limit is 3"),
    ],
    ids=["size", "unpacked", "layers"],
)
def test_an_image_over_a_limit_is_refused(limited, layers, advice):
    team = Sender(limited)
    refused = team.push(layers)
    assert refused.status_code == 413 and advice in refused.text and team.images == []


def test_a_full_disk_refuses_new_uploads_for_now(full):
    team = Sender(full)
    for refused in (team.start(10), team.registry.post("blobs/uploads/")):
        assert refused.status_code == 503 and "disk" in refused.text


def test_only_what_was_abandoned_expires(limited):
    team, server = Sender(limited), limited.server
    team.push([kept := new_layer()]).raise_for_status()
    used, loose = team.used, team.blob(new_layer())["digest"]
    abandoned, slow = team.upload(b"a", 5), team.upload(b"a", 5)
    for table in ("uploads", "holdings"):
        server.sql(f"UPDATE {table} SET created_at = '2020-01-01 00:00:00.000000'")
    os.utime(file := next(server.home.rglob(f"upload-{abandoned}")), (0, 0))
    fresh = team.blob(new_layer())["digest"]
    subprocess.run([sys.executable, "-c", EXPIRE], env=server.env, check=True, capture_output=True)
    assert [team.api.head(f"uploads/{name}", headers=TUS).status_code for name in (abandoned, slow)] == [404, 200]
    assert [team.registry.head(f"blobs/{digest}").status_code for digest in (loose, fresh)] == [404, 200]
    assert not file.exists() and team.client.prune(team.slug)["used"] == used
    assert team.registry.get(f"blobs/sha256:{sha(config(layers=[kept]))}").status_code == 200


def test_an_image_stays_while_it_may_have_to_run(challenge, team):
    def delete(number):
        team.client.delete_image(team.slug, digests[number])

    slow = challenge.send(team.client, challenge.detect, "sleep 50", sample_only=True)
    with pytest.raises(Refusal, match="still needs"):
        team.client.delete_image(team.slug, team.images[0]["digest"])
    team.client.cancel(slow["id"])
    entries = [challenge.enter(team.client, challenge.detect, f"{detector()} # {number}") for number in range(2)]
    digests = [image["digest"] for image in reversed(team.images)]
    with pytest.raises(Refusal, match="is the entry of 'entry'"):
        delete(2)
    admin, sanctions = challenge.server.admin, f"/challenges/{team.slug}/sanctions"
    for target, needed in ({"team": entries[1]["team"]}, [2]), ({"submission": entries[1]["id"]}, [1, 2]):
        hidden = admin.post(sanctions, {"kind": "hidden", "reason": "For now", **target})
        for number in needed:
            with pytest.raises(Refusal, match="is the entry of 'entry'"):
                delete(number)
        admin.request("DELETE", f"{sanctions}/{hidden['id']}")
    delete(0), delete(1)
    assert team.client.submission(entries[0]["id"])["cells"] == entries[0]["cells"]
    with pytest.raises(Refusal, match="sent no image"):
        team.client.submit(challenge.detect, name="again", external_data="none", image=digests[1])
    assert challenge.enter(team.client, challenge.detect, f"{detector()} # 0", "again")["status"] == "scored"


def test_the_servers_memory_does_not_grow_with_the_file(roomy):
    team, status = Sender(roomy), Path(f"/proc/{roomy.server.processes[0].pid}/status")

    def peak_after(megabytes):
        layer = b"".join(member("zeros", megabytes << 20, [bytes(megabytes << 20)]))
        manifest = [{"Config": "config", "Layers": ["layer"]}]
        archive = tar({"layer": layer, "config": config(layers=[layer]), "manifest.json": manifest})
        team.api.post("images", json={"upload": team.upload(archive)}).raise_for_status()
        team.registry.get(f"blobs/{team.blob(layer)['digest']}").raise_for_status()
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) >> 10

    before = peak_after(2)
    assert peak_after(120) - before < 20


def test_checks_of_images_that_take_long_hold_up_no_other_request(roomy):
    team, rival = Sender(roomy), Sender(roomy)
    layer = new_layer()
    parts = {"config": team.blob(config(layers=[layer]))["digest"][7:], "layers": [team.blob(layer)["digest"][7:]]}
    # Reading a pipe takes as long as we like.
    file = next(roomy.server.home.rglob(sha(layer)))
    file.unlink()
    os.mkfifo(file)
    with ThreadPoolExecutor(60) as pool:
        checks = [pool.submit(team.api.post, "images", json=parts) for _ in range(60)]
        try:
            time.sleep(1)
            assert rival.push([new_layer()]).status_code == 201 and team.images == []
            assert not any(check.done() for check in checks)
        finally:
            eventually(lambda: os.close(os.open(file, os.O_RDWR)) or all(check.done() for check in checks))
