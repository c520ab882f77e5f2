import gzip
import json
import os
import shutil
import subprocess

import httpx
import pytest

from sequester.client import Client
from tests.support import unavailable
from tests.support.archives import classic, config, sha
from tests.support.challenges import COPY, detector, values
from tests.support.images import shell_image
from tests.support.pushing import Sender, described, new_layer
from tests.support.relay import Relay


def code(response):
    return response.status_code, response.json()["errors"][0]["code"]


@pytest.fixture
def docker(server, engine, tmp_path):
    def docker(*arguments, **options):
        env = os.environ | {"DOCKER_HOST": engine, "DOCKER_CONFIG": str(tmp_path / "docker")}
        return subprocess.run(["docker", *arguments], env=env, capture_output=True, text=True, timeout=100, **options)

    with Relay.inside(engine, server.port) as docker.relay:
        yield docker


def test_docker_pushes_an_image_that_is_then_submitted_by_name(server, challenge, team, docker, tmp_path):
    host = f"127.0.0.1:{server.port}"
    name = f"{host}/{team.slug}/lab/model:v1"
    docker("load", "--input", shell_image(tmp_path / "first", COPY, tag=name), check=True)
    assert docker("push", name).returncode != 0
    assert docker("login", host, "-u", "team", "--password-stdin", input="sqs_wrong").returncode != 0
    docker("login", host, "-u", "team", "--password-stdin", input=team.token, check=True)
    assert (done := docker("push", name)).returncode == 0, done.stderr
    whole, docker.relay.sent = docker.relay.sent, 0
    docker("load", "--input", archive := shell_image(tmp_path / "second", detector(), tag=name), check=True)
    assert "already exists" in docker("push", name, check=True).stdout
    assert docker.relay.sent < whole / 20
    assert [image["tags"] for image in team.images] == [["lab/model:v1"], []]
    assert team.client.submissions(challenge.detect) == []

    docker("rmi", name, check=True)
    options = ("--name=a", "--external-data=none", "--wait", "--description=Finds cats.")
    entry = server.json("submit", challenge.detect, name, *options, token=team.token)
    assert (values(entry)["map@0.5"], entry["description"]) == (1, "Finds cats.")
    with Relay(server.port) as relay:
        client = Client(relay.url, team.token)
        assert client.send_image(team.slug, archive) == team.images[0]["digest"]
    assert relay.sent < 10_000  # the pushed layers were compressed, and the archive's are not


def test_docker_shows_why_a_push_is_refused(server, team, docker, tmp_path):
    host = f"127.0.0.1:{server.port}"
    docker("login", host, "-u", "team", "--password-stdin", input=team.token, check=True)
    (tmp_path / "mac.tar").write_bytes(classic(**{"config.json": config("arm64")}))
    loaded = docker("load", "--input", tmp_path / "mac.tar", check=True).stdout.split()[-1]
    docker("tag", loaded, f"{host}/{team.slug}/mac", check=True)
    assert "--platform linux/amd64" in docker("push", f"{host}/{team.slug}/mac").stderr
    for wrong in (f"{host}/absent/model", f"{host}/model"):
        docker("tag", f"{host}/{team.slug}/mac", wrong, check=True)
        assert "HOST/CHALLENGE/NAME:TAG" in docker("push", wrong).stderr
    assert team.images == []


def test_an_archives_tag_replaces_no_image_of_the_worker(challenge, team, docker, tmp_path):
    docker("load", "--input", shell_image(tmp_path / "own", "true", tag="operator/tool:1"), check=True)
    before = docker("image", "inspect", "operator/tool:1", check=True).stdout
    upload = team.upload(shell_image(tmp_path / "sent", COPY, tag="operator/tool:1").read_bytes())
    image = team.api.post("images", json={"upload": upload}).json()["digest"]
    sent = team.client.submit(challenge.restore, name="a", external_data="none", image=image, sample_only=True)
    assert team.client.wait(sent["id"])["status"] == "scored"
    assert docker("image", "inspect", "operator/tool:1", check=True).stdout == before


def test_skopeo_pushes_and_gets_back_the_same_image(small_on_either, tmp_path):
    if not shutil.which("skopeo"):
        unavailable("skopeo is not installed")
    small = small_on_either.apply(wait=False)
    team, archive = Sender(small), small.image(COPY)
    name = f"docker://127.0.0.1:{small.server.port}/{small.slug}/model"

    def copy(side, *arguments):
        options = [f"--{side}-tls-verify=false", f"--{side}-creds=team:{team.token}"]
        subprocess.run(["skopeo", "--insecure-policy", "copy", *options, *arguments], check=True, timeout=100)

    copy("dest", f"docker-archive:{archive}", name)
    copy("dest", "--format=oci", "--dest-compress-format=zstd", f"docker-archive:{archive}", f"{name}:zstd")
    assert sorted(tag for image in team.images for tag in image["tags"]) == ["model:latest", "model:zstd"]
    copy("src", name, f"docker-archive:{tmp_path}/back.tar")
    digest = team.client.image(small.slug, "model")["digest"]
    assert team.client.send_image(small.slug, tmp_path / "back.tar") == digest
    for image in team.images:
        team.client.delete_image(small.slug, image["digest"])
    assert team.used == 0


def test_the_registry_asks_for_a_token(server, team):
    for path in ("", f"{team.slug}/model/manifests/latest"):
        answer = httpx.get(f"{server.url}/v2/{path}")
        assert code(answer) == (401, "UNAUTHORIZED") and answer.headers["WWW-Authenticate"].startswith("Basic ")
    assert team.registry.get(f"{server.url}/v2/").status_code == 200


def test_an_index_with_attestations_and_other_platforms_gives_the_amd64_image(team):
    layers = [new_layer()]
    arm, amd = (team.child(team.manifest(layers, architecture)) for architecture in ("arm64", "amd64"))
    attestation = team.child(team.manifest([b"{}"], "unknown", "unknown"))
    refused = team.put_manifest({"manifests": [arm, attestation]}, "mac")
    assert code(refused) == (400, "MANIFEST_INVALID") and "--platform linux/amd64" in refused.text
    index = {"schemaVersion": 2, "manifests": [arm, described(b"never pushed"), amd, attestation]}
    printed = team.put_manifest(index, "v1").raise_for_status().headers["Docker-Content-Digest"]
    assert [(image["digest"], image["tags"]) for image in team.images] == [(sha(config(layers=layers)), ["model:v1"])]
    assert team.client.image(team.slug, f"model@{printed}") == team.images[0]
    used = team.used
    assert team.client.prune(team.slug)["used"] == used
    assert team.registry.get("manifests/v1").json() == index
    team.client.delete_image(team.slug, "model:v1")
    assert (team.used, team.images, team.registry.head("manifests/v1").status_code) == (0, [], 404)


def test_a_blob_comes_in_chunks_and_its_last_request_can_be_repeated(team):
    place, digest = team.start_blob(), {"digest": f"sha256:{sha(b'abcdef')}"}
    assert team.registry.patch(place, content=b"abc", headers={"Content-Range": "0-2"}).headers["Range"] == "0-2"
    assert team.registry.patch(place, content=b"abc", headers={"Content-Range": "0-2"}).status_code == 416
    assert team.registry.get(place).headers["Range"] == "0-2"
    assert [team.registry.put(place, params=digest, content=b"def").status_code for _ in range(2)] == [201, 201]
    assert code(team.registry.patch(place, content=b"more")) == (404, "BLOB_UPLOAD_UNKNOWN")
    assert team.registry.get(f"blobs/{digest['digest']}").content == b"abcdef"
    assert team.registry.post("blobs/uploads/", params=digest, content=b"abcdef").status_code == 201


def test_bytes_that_do_not_match_their_digest_are_refused(team):
    claimed = f"sha256:{sha(b'other')}"
    assert code(team.registry.put(team.start_blob(), params={"digest": claimed}, content=b"a")) == (
        400,
        "DIGEST_INVALID",
    )
    assert team.used == 0
    assert code(team.put_manifest(team.manifest([new_layer()]), claimed)) == (400, "DIGEST_INVALID")
    swapped = team.manifest([new_layer()]) | {"layers": [team.blob(new_layer())]}
    assert "does not match its digest" in team.put_manifest(swapped, "v1").text and team.images == []


@pytest.mark.parametrize("document", [{}, {"config": {"digest": "sha256:../a"}}, {"manifests": 3}, {"fsLayers": []}])
def test_a_malformed_manifest_is_refused(team, document):
    assert code(team.put_manifest(document, "v1")) == (400, "MANIFEST_INVALID")


def test_other_refusals_have_the_codes_of_the_distribution_spec(team):
    unsent = team.manifest([new_layer()]) | {"layers": [described(b"never pushed")]}
    assert code(team.put_manifest(unsent, "v1")) == (400, "MANIFEST_BLOB_UNKNOWN")
    assert code(team.put_manifest({"annotations": "a" * (1 << 20)}, "v1")) == (413, "DENIED")
    assert code(team.registry.get("blobs/sha512:" + "0" * 128)) == (400, "UNSUPPORTED")
    pushed = team.push([new_layer()]).headers["Docker-Content-Digest"]
    assert code(team.registry.delete(f"manifests/{pushed}")) == (405, "UNSUPPORTED") and len(team.images) == 1


def test_another_teams_layer_looks_the_same_as_one_that_nobody_sent(team, rival):
    layer = new_layer()
    packed, settings = gzip.compress(layer, mtime=0), config(layers=[layer])
    manifest = {"schemaVersion": 2, "config": described(settings), "layers": [described(packed)]}
    digest, blobs = described(packed)["digest"], [sha(layer), sha(packed)]
    rival.blob(settings)

    def answers():
        found = [
            rival.registry.head(f"blobs/{digest}"),
            rival.registry.get(f"blobs/{digest}"),
            rival.registry.post("blobs/uploads/", params={"mount": digest, "from": f"{team.slug}/model"}),
            rival.registry.put(rival.start_blob(), params={"digest": digest}),
            rival.registry.get("manifests/v1"),
            rival.registry.get(f"manifests/sha256:{sha(json.dumps(manifest).encode())}"),
            rival.put_manifest(manifest, "v1"),
            rival.put_manifest({"manifests": [described(json.dumps(manifest).encode())]}, "v1"),
            *(rival.api.post(f"{kind}/missing", json={"blobs": blobs}) for kind in ("blobs", "images")),
            *(rival.api.post("images", json={"config": sha(settings), "layers": [blob]}) for blob in blobs),
            *(rival.api.get(f"images/{reference}") for reference in (sha(settings), "model:v1")),
            rival.api.delete(f"images/{sha(settings)}"),
            rival.api.get("images"),
        ]
        return [(each.status_code, each.content, sorted(each.headers)) for each in found]

    before = answers()
    team.blob(packed), team.blob(settings)
    team.put_manifest(manifest, "v1").raise_for_status()
    assert answers() == before and rival.images == [] and len(team.images) == 1
    assert team.registry.post("blobs/uploads/", params={"mount": digest, "from": "a/b"}).status_code == 201


def test_a_layer_is_read_again_for_each_team_so_that_no_time_tells_of_another(server, team, rival):
    layer = new_layer()
    team.push([layer]).raise_for_status()
    manifests = [sender.manifest([layer, new_layer()]) for sender in (team, rival)]
    # Only a check that reads the stored file can notice that it is spoilt.
    next(server.home.rglob(sha(gzip.compress(layer, mtime=0)))).write_bytes(b"spoilt")
    assert team.put_manifest(manifests[0], "v2").status_code == 201
    assert "Layer 1 of the image is damaged" in rival.put_manifest(manifests[1], "v2").text
