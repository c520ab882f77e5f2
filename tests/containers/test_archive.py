import gzip
import io
import shutil
import subprocess
import tracemalloc
import zipfile

import pytest
import zstandard

from sequester.containers import tars
from sequester.containers.archive import find_image, looks_like_archive, read_archive
from sequester.containers.build import layer_bytes, write_archive
from sequester.containers.image import LIMITS, Image, ImageLimits, verify
from sequester.containers.local import saved
from sequester.errors import Refusal, TooLarge
from sequester.storage.packing import pack, unpack
from tests.support import unavailable
from tests.support.archives import ACCEPTED, LAYERS, REFUSED, config, containerd, sha


@pytest.fixture
def upload(tmp_path):
    def upload(content):
        (tmp_path / "upload").write_bytes(content)
        return tmp_path / "upload"

    return upload


def blobs(store):
    return {file.name for file in store.folder.glob("??/*")} | {file.name for file in store.incoming.iterdir()}


@pytest.mark.parametrize("dialect", ACCEPTED)
def test_every_dialect_gives_the_same_image(upload, store, dialect):
    image = read_archive(path := upload(ACCEPTED[dialect]), store)
    assert looks_like_archive(path)
    assert image.digest == sha(config())
    assert [(layer.diff_id, layer.unpacked) for layer in image.layers] == [(sha(one), len(one)) for one in LAYERS]
    assert blobs(store) == set(image.blobs)
    assert unpack(pack(image), Image) == image


@pytest.mark.parametrize("dialect", ACCEPTED)
def test_only_a_compressed_archive_is_copied_to_find_its_layers(upload, tmp_path, dialect):
    (scratch := tmp_path / "scratch").mkdir()
    image = find_image(upload(ACCEPTED[dialect]), scratch, LIMITS)
    assert image.config == sha(config()) and set(image.parts) == {image.config, *image.layers}
    assert all(sha(part.read()) == blob for blob, part in image.parts.items())
    assert any(scratch.iterdir()) == (dialect in ("gzip", "xz", "zstd in frames"))


@pytest.mark.parametrize("case", REFUSED)
def test_a_wrong_archive_is_refused_with_advice_and_leaves_nothing(upload, store, case):
    content, advice = REFUSED[case]
    assert looks_like_archive(upload(content))
    with pytest.raises(Refusal, match=advice):
        read_archive(upload(content), store)
    assert blobs(store) == set()


def zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.txt", "cat 1 0 0 5 5")
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content", [b"", zipped(), b"[]", gzip.compress(b"[]"), ("mustard 1 0 0 5 5\n" * 99).encode("utf-16")], ids=len
)
def test_predictions_are_not_taken_for_an_image(upload, store, content):
    assert not looks_like_archive(upload(content)) and not looks_like_archive(store.folder)
    with pytest.raises(Refusal, match="not an image archive"):
        read_archive(upload(content), store)


@pytest.mark.parametrize(
    ("limits", "advice"),
    [(ImageLimits(size=100), "is over"), (ImageLimits(unpacked=25_000), "unpacks to"), (ImageLimits(layers=2), "RUN")],
)
def test_an_image_over_a_limit_is_refused(upload, store, limits, advice):
    with pytest.raises(TooLarge, match=advice):
        read_archive(upload(containerd("amd64")), store, limits)


def test_memory_does_not_grow_with_the_archive(tmp_path, store):
    (tmp_path / "layer").write_bytes(zstandard.compress(layer_bytes({"zeros": bytes(60 << 20)})))
    write_archive(tmp_path / "image", layers=[tmp_path / "layer", {"more": bytes(40 << 20)}], command=["true"])
    tracemalloc.start()
    image = read_archive(tmp_path / "image", store)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert image.unpacked > 100 << 20 and peak < 10 << 20


def test_a_known_layer_is_not_read_again(store, monkeypatch):
    pushed = store.put(config()), [store.put(gzip.compress(layer, mtime=0)) for layer in LAYERS]
    first = verify(*pushed, store.path)
    monkeypatch.delattr(tars, "decompressed")
    known = {layer.blob: layer for layer in first.layers}
    assert verify(*pushed, store.path, known=known) == first
    with pytest.raises(TooLarge, match="unpacks to"):
        verify(*pushed, store.path, ImageLimits(unpacked=25_000), known)


def test_the_same_files_give_the_same_archive(tmp_path):
    for name in "ab":
        (tmp_path / "script").write_text("print()")
        write_archive(tmp_path / name, layers=[{"/app/main.py": tmp_path / "script"}], command=["python"])
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.fixture
def built(tmp_path):
    """An archive of ours with a repeated layer."""
    layers = [{"a": b"first"}, {"b": b"second"}, {"a": b"first"}]
    write_archive(tmp_path / "built", layers=layers, command=["true"], tag="team/model:1")
    return tmp_path / "built"


def test_what_docker_saves_is_read(engine, built, store, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine)
    monkeypatch.setattr(shutil, "which", lambda program: program == "docker")
    subprocess.run(["docker", "load", "--input", built], check=True, capture_output=True)
    assert read_archive(saved("team/model:1", tmp_path), store) == read_archive(built, store)
    with pytest.raises(Refusal, match="No such image"):
        saved("team/absent", tmp_path)


@pytest.mark.parametrize(("name", "advice"), [("model", "neither docker nor podman"), ("--help", "cannot be the name")])
def test_with_no_such_file_or_engine_the_refusal_says_so(tmp_path, monkeypatch, name, advice):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refusal, match=advice):
        saved(name, tmp_path)


@pytest.mark.parametrize("target", ["docker-archive", "oci-archive", "--dest-compress-format=zstd oci-archive"])
def test_what_skopeo_writes_is_read(built, store, tmp_path, target):
    if not shutil.which("skopeo"):
        unavailable("skopeo is not installed")
    *options, transport = target.split()
    copy = ["skopeo", "--insecure-policy", "copy", *options, f"docker-archive:{built}", f"{transport}:{tmp_path}/copy"]
    subprocess.run(copy, check=True, capture_output=True)
    assert [layer.diff_id for layer in read_archive(tmp_path / "copy", store).layers] == list(map(sha, LAYERS))
