import gzip
import hashlib
import io
import json
import lzma
import shutil
import subprocess
import tarfile
import tracemalloc
import zipfile

import pytest
import zstandard

from sequester.containers import tars
from sequester.containers.archive import looks_like_archive, read_archive
from sequester.containers.build import layer_bytes, write_archive
from sequester.containers.image import Image, ImageLimits, verify
from sequester.containers.local import saved
from sequester.errors import Refusal, TooLarge
from sequester.packing import pack, unpack
from tests.support import unavailable

LAYERS = [layer_bytes({"a": b"first"}), layer_bytes({"b": b"second"}), layer_bytes({"a": b"first"})]


def sha(content):
    return hashlib.sha256(content).hexdigest()


def config(architecture="amd64", layers=LAYERS, system="linux"):
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{sha(layer)}" for layer in layers]}
    return json.dumps({"os": system, "architecture": architecture, "rootfs": rootfs}).encode()


def tar(files):
    """Bytes are a file, a str is a link, and the rest is JSON."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def classic(**changes):
    """As Docker 24 and older save it."""
    manifest = [{"Config": "config.json", "Layers": ["0/layer.tar", "1/layer.tar", "2/layer.tar"]}]
    files = {"2/layer.tar": "../0/layer.tar", "0/layer.tar": LAYERS[0], "1/layer.tar": LAYERS[1]}
    files |= {"config.json": config(), "manifest.json": manifest} | changes
    return tar({name: content for name, content in files.items() if content is not None})


def containerd(*architectures, squeeze=gzip.compress, absent="riscv64"):
    """A nested index with an attestation and a platform that was never pulled."""
    files = {}

    def blob(content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        files[f"blobs/sha256/{sha(content)}"] = content
        return {"digest": f"sha256:{sha(content)}", "size": len(content)}

    layers = [blob(squeeze(layer)) for layer in LAYERS]
    manifests = [blob({"config": blob(config(architecture)), "layers": layers}) for architecture in architectures]
    manifests.append(blob({"config": blob(config("unknown", [b"{}"], "unknown")), "layers": [blob(b"{}")]}))
    manifests.append({"digest": f"sha256:{'0' * 64}", "platform": {"os": "linux", "architecture": absent}})
    index = {"manifests": [blob({"manifests": manifests})]}
    names = [f"blobs/{layer['digest'].replace(':', '/')}" for layer in layers]
    own = [{"Config": f"blobs/sha256/{sha(config(architectures[0]))}", "Layers": names}]
    return tar(files | {"index.json": index, "manifest.json": own})


@pytest.fixture
def upload(tmp_path):
    def upload(content):
        (tmp_path / "upload").write_bytes(content)
        return tmp_path / "upload"

    return upload


def blobs(store):
    return {file.name for file in store.folder.glob("??/*")} | {file.name for file in store.incoming.iterdir()}


ACCEPTED = {
    "docker 24": classic(),
    "docker 25": containerd("amd64", squeeze=bytes),
    "containerd": containerd("amd64"),
    "zstd layers": containerd("amd64", squeeze=zstandard.compress),
    "two platforms": containerd("arm64", "amd64"),
    "gzip": gzip.compress(classic()),
    "xz": lzma.compress(classic()),
    "zstd in frames": zstandard.compress(classic()[:700]) + zstandard.compress(classic()[700:]),
}


@pytest.mark.parametrize("dialect", ACCEPTED)
def test_every_dialect_gives_the_same_image(upload, store, dialect):
    image = read_archive(path := upload(ACCEPTED[dialect]), store)
    assert looks_like_archive(path)
    assert image.digest == sha(config())
    assert [(layer.diff_id, layer.unpacked) for layer in image.layers] == [(sha(one), len(one)) for one in LAYERS]
    assert blobs(store) == set(image.blobs)
    assert unpack(pack(image), Image) == image


TWO = [{"Config": name, "Layers": ["0/layer.tar"]} for name in ("config.json", "other.json")]
REFUSED = {
    "arm64": (containerd("arm64", absent="amd64"), "linux/arm64.*--platform linux/amd64"),
    "windows": (classic(**{"config.json": config(system="windows")}), "windows/amd64"),
    "export": (layer_bytes({".dockerenv": b"", "bin/sh": b""}), "docker export.*docker save"),
    "two images": (classic(**{"other.json": config(layers=LAYERS[:1]), "manifest.json": TWO}), "2 images"),
    "missing layer": (classic(**{"1/layer.tar": None}), "lacks 1/layer.tar.*docker save"),
    "link to outside": (classic(**{"1/layer.tar": "../../../etc/passwd"}), "lacks 1/layer.tar"),
    "link to itself": (classic(**{"1/layer.tar": "layer.tar"}), "lacks 1/layer.tar"),
    "swapped layer": (classic(**{"1/layer.tar": LAYERS[0]}), "Layer 2 .*does not match"),
    "layer that is no tar": (classic(**{"1/layer.tar": b"text"}), "Layer 2 .*not a tar"),
    "cut layer": (classic(**{"1/layer.tar": gzip.compress(LAYERS[1])[:-9]}), "Layer 2 .*cut short"),
    "flipped bits": (containerd("amd64").replace(b"rootfs", b"rootfz"), "does not match its digest"),
    "too few layers": (classic(**{"config.json": config(layers=LAYERS[:2])}), "3 layers and its config lists 2"),
    "bad manifest": (classic(**{"manifest.json": {"a": 1}}), "manifest.json cannot be read"),
    "empty manifest": (classic(**{"manifest.json": []}), "holds no image"),
    "deep config": (classic(**{"config.json": b'{"a":' + b"[" * 100_000}), "config cannot be read"),
    "cut": (classic()[:5000], "damaged.*docker save"),
    "cut gzip": (gzip.compress(classic())[:200], "damaged"),
    "predictions in a tar": (tar({"a.txt": b"cat 1 0 0 5 5"}), "Zip predictions"),
    "powershell": (classic().decode("cp437").encode("utf-16"), "PowerShell.*docker save -o"),
    "powershell utf-8": (classic().decode("cp437").encode("utf-8-sig"), "PowerShell"),
    "powershell gzip": (gzip.compress(classic()).decode("cp437").encode("utf-16"), "PowerShell"),
    "singularity": (b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0" + bytes(600), "Singularity.*--base"),
    "huge header": (tar({"n" * (2 << 20): b""}), "1 MB of headers"),
    "endless files": (tar(dict.fromkeys(map(str, range(5001)), "link")), "too many"),
}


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
