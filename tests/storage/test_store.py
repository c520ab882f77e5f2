import hashlib
import io
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from sequester.errors import Outage, Refusal
from sequester.infra import s3 as s3_module
from sequester.infra.s3 import PART, DamagedBlob, S3Store, open_bucket
from sequester.infra.settings import Settings
from sequester.storage import store as store_module
from sequester.storage.store import Batch, Store


@pytest.fixture
def opened(s3, tmp_path):
    """Opens one bucket from the home with the given name."""
    settings = Settings(**s3.create_store())
    return lambda home: S3Store(tmp_path / home, open_bucket(settings))


@pytest.fixture(params=["folder", "s3"])
def any_store(request, tmp_path):
    return request.getfixturevalue("opened")("a") if request.param == "s3" else Store(tmp_path / "a", durable=True)


def later():
    """A moment after all that was done so far, even as S3 rounds it, and before all that follows."""
    time.sleep(1.02 - time.time() % 1)
    moment = datetime.now(UTC).replace(microsecond=0)
    time.sleep(0.02)
    return moment


def cached(store):
    return {blob.hash for blob in Store.blobs(store)}


def test_blobs_are_listed_and_removed(any_store):
    one, two = any_store.put(b"one"), any_store.put(b"")
    assert {blob[:2] for blob in any_store.blobs()} == {(one, 3), (two, 0)}
    assert all(abs(datetime.now(UTC) - blob.modified) < timedelta(minutes=1) for blob in any_store.blobs())
    assert any_store.remove(one) and not any_store.remove(one)
    assert (any_store.has(one), any_store.has(two)) == (False, True)
    with pytest.raises(FileNotFoundError):
        any_store.path(one).read_bytes()


def test_blob_that_was_put_again_or_asked_for_is_not_removed_as_unused(any_store):
    again, asked, forgotten = map(any_store.put, (b"again", b"asked", b"forgotten"))
    since = later()
    any_store.put(b"again")
    any_store.has(asked)
    assert [any_store.remove(blob, unused_since=since) for blob in (again, asked, forgotten)] == [False, False, True]


def test_blob_is_flushed_before_it_gets_its_name_and_its_name_after(tmp_path, monkeypatch):
    store, flushed, blob = Store(tmp_path, durable=True), [], hashlib.sha256(b"x").hexdigest()
    monkeypatch.setattr(os, "fsync", lambda file: flushed.append((os.fstat(file).st_ino, store.path(blob).exists())))
    file = store.path(store.put(b"x"))
    assert flushed == [(path.stat().st_ino, path != file) for path in (file, file.parent, tmp_path)]


def test_a_batch_is_flushed_twice_in_all_and_gets_its_names_in_between(tmp_path, monkeypatch):
    store, named, flush = Store(tmp_path, durable=True), [], store_module.flush
    monkeypatch.setattr(os, "fsync", None)
    monkeypatch.setattr(store_module, "flush", lambda paths: named.append(len(list(store.blobs()))) or flush(paths))
    with Batch(store) as batch:
        blobs = {batch.put(b"%d" % (n % 300)): b"%d" % (n % 300) for n in range(400)}
    assert named == [0, 300] and not any(store.incoming.iterdir())
    assert {blob: store.path(blob).read_bytes() for blob in blobs} == blobs


def test_a_batch_that_fails_leaves_nothing(tmp_path):
    store = Store(tmp_path, durable=True)
    with pytest.raises(AttributeError), Batch(store) as batch:
        batch.put(b"whole")
        batch.put(None)
    assert not list(store.blobs()) and not any(store.incoming.iterdir())


def test_a_batch_goes_to_s3_in_parallel(opened):
    writer, together = opened("a"), threading.Barrier(4, timeout=60)
    bucket = writer.bucket

    class Meeting:
        head, list = bucket.head, bucket.list

        def put(self, *arguments, **options):
            together.wait()
            bucket.put(*arguments, **options)

    writer.bucket = Meeting()
    with Batch(writer) as batch:
        blobs = [batch.put(b"%d" % n) for n in range(8)]
    assert opened("b").missing([*blobs, "0" * 64]) == {"0" * 64}


def test_put_between_the_last_look_and_the_delete_is_not_lost(opened):
    cleaner, writer = opened("a"), opened("b")
    blob, since, bucket = writer.put(b"x"), later(), cleaner.bucket
    putting = threading.Thread(target=writer.put, args=(b"x",))

    class Overtaken:
        put, head = bucket.put, bucket.head

        def delete(self, key):
            if key.startswith("blobs/"):
                putting.start()
                putting.join(1)
            bucket.delete(key)

    cleaner.bucket = Overtaken()
    assert cleaner.remove(blob, unused_since=since)
    putting.join()
    assert opened("c").path(blob).read_bytes() == b"x"


def test_another_machine_reads_what_one_has_put(opened):
    writer, reader = opened("a"), opened("b")
    contents = [random.Random(0).randbytes(PART + 1000), *(b"%d" % n for n in range(20))]
    with ThreadPoolExecutor(4) as pool:
        blobs = list(pool.map(writer.put, map(io.BytesIO, contents)))
    reader.fetch(blobs)
    assert cached(reader) == set(blobs)
    assert [reader.path(blob).read_bytes() for blob in blobs] == contents


def test_damaged_object_is_never_read_and_a_new_put_mends_it(opened):
    blob, reader = opened("a").put(b"right"), opened("b")
    reader.bucket.put(f"blobs/{blob}", b"wrong")
    with pytest.raises(DamagedBlob, match=blob):
        reader.path(blob)
    assert not cached(reader) and not any(reader.incoming.iterdir())
    opened("a").put(b"right")
    assert reader.path(blob).read_bytes() == b"right"


def test_cache_keeps_to_its_budget_but_for_files_in_use(opened, monkeypatch):
    monkeypatch.setattr(s3_module, "RECENT", timedelta(0))
    store, neighbour = opened("a"), opened("a")
    blobs = [store.put(bytes([n]) * 100) for n in range(4)]
    for order, blob in enumerate(blobs):
        os.utime(store.path(blob), (order, order))
    with store.in_use():
        time.sleep(0.02)
        store.path(blobs[0])
        time.sleep(0.02)
        neighbour.trim(250)
        assert cached(store) == {blobs[0], blobs[3]}
        neighbour.trim(0)
        assert cached(store) == {blobs[0]}
    neighbour.trim(0)
    assert not cached(store)
    assert store.path(blobs[1]).read_bytes() == b"\1" * 100


def test_wrong_key_stores_nothing(s3, tmp_path):
    store = S3Store(tmp_path, open_bucket(Settings(**s3.create_store() | {"store_secret_key": "wrong"})))
    with pytest.raises(Outage, match="blob store"):
        store.put(b"x")
    assert not cached(store)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"store_secret_key": None}, "SEQUESTER_STORE_SECRET_KEY"),
        ({"store_url": "bucket"}, "s3://bucket"),
        ({"store_endpoint": "127.0.0.1"}, "SEQUESTER_STORE_ENDPOINT"),
    ],
)
def test_incomplete_settings_are_refused_before_any_request(s3, change, named):
    with pytest.raises(Refusal, match=named):
        open_bucket(Settings(**s3.create_store() | change))
