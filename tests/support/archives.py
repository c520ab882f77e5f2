"""Image archives in each dialect, and as they go wrong."""

import gzip
import hashlib
import io
import json
import lzma
import tarfile

import zstandard

from sequester.containers.build import layer_bytes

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
