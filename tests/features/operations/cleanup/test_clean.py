import os
import shutil
from datetime import timedelta

import pytest

from sequester.errors import Conflict
from sequester.features.operations.cleanup import references, service
from sequester.infra.blobs import store
from sequester.infra.database import now
from sequester.infra.migrate import migrate
from sequester.infra.settings import settings
from sequester.values import StoredImage
from tests.support.challenges import BOX, COPY, OTHER_BOX, Small, detector, values, when_hidden
from tests.support.datasets import noise, write
from tests.support.images import shell_image
from tests.support.servers import Server, eventually, inside, separate


@pytest.fixture(scope="module", params=["embedded", "production"])
def own(request, tmp_path_factory, engine):
    """An installation that no other test uses."""
    home = tmp_path_factory.mktemp("cleaned")
    if request.param == "embedded":
        with Server(home, engine) as server:
            server.serve()
            yield server
    else:
        postgres, redis, s3 = map(request.getfixturevalue, ("postgres", "redis", "s3"))
        with separate(home, engine, postgres, redis, **s3.create_store()) as server:
            yield server


@pytest.fixture
def clean(own, monkeypatch):
    """Cleans up once more than a grace period has passed since the last time."""
    moment = now()

    def later():
        nonlocal moment
        moment += timedelta(days=2)
        monkeypatch.setattr(service, "now", lambda: moment)
        return service.clean()

    assert own.admin
    with inside(own.env):
        own.sql("DELETE FROM orphans")
        yield later


def stored():
    return {blob.hash for blob in store().blobs()}


def test_all_that_a_challenge_needs_survives_and_spare_outputs_go(own, clean, tmp_path):
    small = Small(own, tmp_path).apply(dataset={"release": "everything"})
    team = small.team()
    assert small.enter(team, small.detect, detector())["status"] == small.predict(team, "file")["status"] == "scored"
    before = stored()
    painting = small.folder / "painting"
    write(painting, {"it.png": noise(99)})
    script = when_hidden("for f in /input/*; do cp /it.png /output/$(basename $f); done")
    image = team.send_image(small.slug, shell_image(tmp_path / "paints.tar", script, {"/it.png": painting / "it.png"}))
    old = team.wait(team.submit(small.restore, name="entry", external_data="none", image=image)["id"])
    new = small.enter(team, small.restore, COPY)
    assert old["status"] == new["status"] == "scored"
    eventually(lambda: not own.sql("SELECT 1 FROM jobs"))
    ((outputs,),) = own.sql(f"SELECT outputs FROM runs WHERE NOT sample AND submission_id = {old['id']}")
    painted = {outputs, store().load(outputs, list[StoredImage])[0].blob}
    everything, stray = stored(), store().put(b"stray")

    assert clean().removed_blobs == 0
    assert clean().evicted_runs == 0
    assert stored() == everything and stray not in everything

    settings().outputs_budget = 0
    assert clean().evicted_runs == 2  # its sample too
    assert painted <= stored()
    clean()
    assert not painted & stored() and before <= stored()
    assert own.sql("SELECT DISTINCT submission_id FROM runs WHERE outputs IS NULL") == [(old["id"],)]
    assert values(team.submission(old["id"])) == values(old)

    for cache in [*own.home.glob("**/cache/??")]:
        shutil.rmtree(cache)
    team.download(small.slug, "photos", tmp_path / "photos.zip")
    small.label(OTHER_BOX)
    write(small.folder, {f"clean/{small.names[0]}.png": noise(50)})
    small.apply()
    assert values(team.submission(new["id"]))["psnr"] != values(new)["psnr"]
    assert values(small.enter(team, small.detect, detector(BOX)))["map@0.5"] == 0
    assert values(small.enter(team, small.detect, detector(OTHER_BOX)))["map@0.5"] == 1


def test_layers_of_a_deleted_image_go(own, clean, tmp_path):
    small = Small(own, tmp_path).apply()
    team, before = small.team(), stored()
    digest = team.send_image(small.slug, small.image("echo deleted"))
    layers = stored() - before - {digest}
    clean(), clean()
    assert layers and layers <= stored()
    team.request("DELETE", f"/challenges/{small.slug}/images/{digest}")
    own.sql("UPDATE uploads SET created_at = '2020-01-01 00:00:00'")
    assert clean().expired_uploads
    clean()
    assert not layers <= stored()


def test_nothing_goes_while_a_table_is_unknown(own, clean):
    stray = store().put(b"undeclared")
    clean()
    own.sql("CREATE TABLE novel (number INTEGER, note TEXT)")
    with pytest.raises(Conflict, match=r"name blobs: novel\.note\."):
        clean()
    assert stray in stored()
    own.sql("DROP TABLE novel")
    clean()
    assert stray not in stored()


def test_nothing_goes_if_a_reference_cannot_be_read(own, clean, monkeypatch, tmp_path):
    Small(own, tmp_path).apply()
    stray = store().put(b"unread")
    clean()
    monkeypatch.setattr(references, "_in_dataset", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        clean()
    assert stray in stored()


def test_blobs_of_another_database_are_left_alone(tmp_path, monkeypatch):
    with inside({"SEQUESTER_HOME": tmp_path}):
        blob = store().put(b"theirs")
        os.utime(store().path(blob), (0, 0))
        migrate()
        for days in (0, 2):
            monkeypatch.setattr(service, "now", lambda days=days: now() + timedelta(days=days))
            service.clean()
        assert stored() == {blob}


def test_command_keeps_a_fresh_blob_and_drops_old_leftovers(own, clean):
    blob, old, new = store().put(b"fresh"), store().incoming / "tmpold", store().incoming / "tmpnew"
    old.mkdir(), new.mkdir(), os.utime(old, (0, 0))
    assert own.json("clean")["removed_blobs"] == 0
    assert blob in stored() and (old.exists(), new.exists()) == (False, True)


def test_no_blob_goes_from_a_bucket_that_another_installation_uses(tmp_path, s3):
    shared = s3.create_store()
    first, second = (Server(tmp_path / name, "", **shared).env for name in ("first", "second"))
    with inside(first):
        migrate()
        service.clean()
    with inside(second):
        migrate()
        assert len(service.enrol()) == 1
    with inside(first), pytest.raises(Conflict, match="another installation uses"):
        service.clean()
