import io
import os
import secrets
import subprocess
import zipfile

import pytest
from tusclient.client import TusClient

from sequester.client import Client
from sequester.errors import Refusal
from tests.support.archives import ACCEPTED, REFUSED, config, sha, tar
from tests.support.challenges import COPY
from tests.support.datasets import write
from tests.support.images import shell_image
from tests.support.pushing import BYTES, TUS
from tests.support.relay import Relay
from tests.support.servers import SEQUESTER

SIZE = 30 << 20


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return shell_image(tmp_path_factory.mktemp("large") / "image.tar", COPY, {"weights": secrets.token_bytes(SIZE)})


def test_a_stock_tus_client_uploads_and_resumes(team):
    archive = ACCEPTED["docker 24"]
    client = TusClient(f"{team.api.base_url}uploads", headers={"Authorization": f"Bearer {team.token}"})
    first = client.uploader(file_stream=io.BytesIO(archive), chunk_size=4096, metadata={"filename": "image.tar"})
    first.upload(stop_at=8192)
    name = first.url.rpartition("/")[2]
    assert team.api.post("images", json={"upload": name}).status_code == 409
    second = client.uploader(file_stream=io.BytesIO(archive), chunk_size=4096, url=first.url)
    assert second.offset == 8192
    second.upload()
    assert team.api.post("images", json={"upload": name}).json()["digest"] == sha(config())


def test_wrong_tus_requests_change_nothing(team, rival):
    name = team.upload(b"abc", 6)
    path = f"uploads/{name}"
    assert team.patch(name, 0, b"abc").status_code == 409
    assert team.patch(name, 3, b"defg").status_code == 413
    assert team.api.patch(path, headers=TUS | {"Upload-Offset": "3"}, content=b"def").status_code == 415
    assert team.api.head(path).status_code == 412
    assert team.api.post("uploads", headers=BYTES | {"Upload-Length": "-1"}).status_code == 422
    assert team.start(10**30).status_code == 413
    assert rival.patch(name, 3, b"def").status_code == rival.api.delete(path, headers=TUS).status_code == 404
    assert rival.api.post("blobs", json={"upload": name}).status_code == 404
    assert team.api.head(path, headers=TUS).headers["Upload-Offset"] == "3"
    assert team.api.delete(path, headers=TUS).status_code == 204 and team.used == 0


def test_a_client_that_can_only_post_names_its_method_in_a_header(team):
    content = secrets.token_bytes(SIZE)
    path = f"uploads/{team.upload(content[:3], SIZE)}"

    def send(method, headers=TUS, content=b""):
        return team.api.post(path, headers=headers | {"X-HTTP-Method-Override": method}, content=content)

    assert send("HEAD").headers["Upload-Offset"] == "3"
    assert "Upload-Offset" in send("PATCH", BYTES, b"x").json()["error"]["message"]
    assert send("PATCH", BYTES | {"Upload-Offset": "3"}, content[3:]).headers["Upload-Offset"] == str(SIZE)
    assert send("PUT").status_code == 422
    assert send("DELETE").status_code == 204 and send("HEAD").status_code == 404


def test_a_file_or_a_bundle_becomes_blobs_of_its_sender_alone(team, rival):
    files = [secrets.token_bytes(9) for _ in range(3)]
    asked = {"blobs": list(map(sha, files))}
    assert team.api.post("blobs", json={"upload": team.upload(files[0])}).json() == {"blobs": asked["blobs"][:1]}
    bundle = team.upload(tar({"a": files[1], "b": files[2]}))
    assert team.api.post("blobs", json={"upload": bundle, "bundle": True}).json() == {"blobs": asked["blobs"][1:]}
    assert team.api.post("blobs/missing", json=asked).json() == {"blobs": []}
    assert rival.api.post("blobs/missing", json=asked).json() == asked


@pytest.mark.parametrize("content", [b"text", tar({"link": "target"}), tar({})], ids=["text", "link", "empty"])
def test_a_wrong_bundle_is_refused_and_takes_no_storage(team, content):
    assert team.api.post("blobs", json={"upload": team.upload(content), "bundle": True}).status_code == 422
    assert team.used == 0


def test_every_dialect_of_archive_is_accepted(team):
    for archive in ACCEPTED.values():
        assert team.api.post("images", json={"upload": team.upload(archive)}).json()["digest"] == sha(config())
        team.client.delete_image(team.slug, sha(config()))
    assert team.used == 0


@pytest.mark.parametrize("case", ["arm64", "export", "two images", "missing layer", "powershell", "singularity"])
def test_a_wrong_archive_is_refused_by_server_and_client_with_the_same_advice(team, tmp_path, case):
    content, advice = REFUSED[case]
    with pytest.raises(Refusal, match=advice):
        team.client.post(f"/challenges/{team.slug}/images", {"upload": team.upload(content)})
    (tmp_path / "image").write_bytes(content)
    with pytest.raises(Refusal, match=advice):
        team.client.send_image(team.slug, tmp_path / "image")
    assert (team.used, team.images) == (0, [])


def test_a_connection_that_drops_at_a_fifth_resumes(server, team, large):
    with Relay(server.port) as relay:
        relay.cut_at = SIZE // 5
        digest = Client(relay.url, team.token).send_image(team.slug, large)
    assert relay.broke.is_set() and [image["digest"] for image in team.images] == [digest]
    assert relay.sent < large.stat().st_size + SIZE // 20


def test_a_second_run_of_the_command_goes_on_where_the_first_was_killed(server, challenge, team, large):
    with Relay(server.port) as relay:
        relay.cut_at, relay.stay_broken = SIZE // 5, True
        command = [*SEQUESTER, "submit", challenge.restore, large, "--name=a", "--external-data=none"]
        env = os.environ | {"SEQUESTER_URL": relay.url, "SEQUESTER_TOKEN": team.token}
        with subprocess.Popen(command, env=env) as first:
            broke = relay.broke.wait(100)
            first.kill()
        assert broke and team.client.submissions(challenge.restore) == team.images == []
        relay.stay_broken = False
        subprocess.run(command, env=env, check=True, timeout=100)
    assert len(team.client.submissions(challenge.restore)) == 1
    assert relay.sent < large.stat().st_size + SIZE // 20


def test_requests_whose_answers_are_lost_succeed_once(server, challenge, team):
    archive = team.upload(ACCEPTED["containerd"])
    with Relay(server.port) as relay:
        client = Client(relay.url, team.token)
        client.get("/me")
        relay.lose_answers_to = [b"/images HTTP"]
        assert client.post(f"/challenges/{team.slug}/images", {"upload": archive})["digest"] == sha(config())
        relay.lose_answers_to += [b"/uploads HTTP", b"/blobs HTTP", b"/images HTTP", b"/submissions HTTP", b"DELETE "]
        client.delete_image(team.slug, sha(config()))
        image = client.send_image(team.slug, challenge.image(COPY))
        client.submit(challenge.restore, name="a", external_data="none", image=image, sample_only=True)
    assert relay.lose_answers_to == []
    assert len(team.images) == len(team.client.submissions(challenge.restore)) == 1


def test_only_new_layers_are_sent(server, challenge, team):
    team.client.send_image(team.slug, challenge.image("true"))
    with Relay(server.port) as relay:
        Client(relay.url, team.token).send_image(team.slug, second := challenge.image(COPY))
    assert relay.sent < 30_000 < second.stat().st_size / 20 and len(team.images) == 2


def test_predictions_score_the_same_however_they_are_packed(small, tmp_path):
    team = small.apply(wait=False, dataset={"release": "everything"}, phase={"submissions_per_day": 20}).team()
    name, row = small.names[0], "cat 0.9 8 8 30 30\n"
    results = f'[{{"image_id": "{name}", "category_id": "cat", "bbox": [8, 8, 22, 22], "score": 0.9}}]'
    files = {f"{name}.txt": row, f"{name}.csv": row.replace(" ", ","), name: row, "results.bbox": results}
    (folder := tmp_path / "sent").mkdir()
    for file, content in files.items():
        (folder / file).write_text(content)
    with zipfile.ZipFile(folder / "mac.zip", "w") as archive:
        for member in (f"top/{name}.txt", f"__MACOSX/top/._{name}.txt", "top/.DS_Store", "top/Thumbs.db"):
            archive.writestr(member, row if member.startswith(f"top/{name}") else "\0\5")
    uploads = [team.send_predictions(small.slug, file) for file in folder.iterdir()]
    sent = [team.submit(small.detect, name="a", external_data="none", predictions=upload) for upload in uploads]
    assert [team.wait(each["id"])["cells"][0]["value"] for each in sent] == [round(1 / 12, 4)] * 5
    upload = team.send_predictions(small.slug, write(tmp_path, {"results.json": row}) / "results.json")
    with pytest.raises(Refusal, match=r"results\.json: .*JSON"):
        team.submit(small.detect, name="a", external_data="none", predictions=upload)
