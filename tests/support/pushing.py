"""The requests of tus and registry clients, one at a time."""

import gzip
import json
import secrets

import httpx

from sequester.containers.build import layer_bytes
from tests.support.archives import config, sha

TUS = {"Tus-Resumable": "1.0.0"}
BYTES = TUS | {"Content-Type": "application/offset+octet-stream"}
MANIFEST, INDEX = "application/vnd.oci.image.manifest.v1+json", "application/vnd.oci.image.index.v1+json"


def new_layer(size=100):
    return layer_bytes({"weights": secrets.token_bytes(size)})


class Sender:
    """A new team. `api` is rooted at its challenge, and `registry` at its repository `model`."""

    def __init__(self, small):
        self.slug, self.client = small.slug, small.team(secrets.token_hex(4))
        url, self.token = small.server.url, self.client.token
        bearer = {"Authorization": f"Bearer {self.token}"}
        options = {"timeout": 100, "verify": False}
        self.api = httpx.Client(base_url=f"{url}/api/v1/challenges/{small.slug}", headers=bearer, **options)
        self.registry = httpx.Client(base_url=f"{url}/v2/{small.slug}/model", auth=("team", self.token), **options)

    @property
    def used(self):
        return self.api.get("storage").json()["used"]

    @property
    def images(self):
        return self.client.images(self.slug)

    def start(self, length, content=b""):
        return self.api.post("uploads", headers=BYTES | {"Upload-Length": str(length)}, content=content)

    def upload(self, content, length=None):
        started = self.start(length or len(content), content).raise_for_status()
        return started.headers["Location"].rpartition("/")[2]

    def patch(self, upload, offset, content):
        return self.api.patch(f"uploads/{upload}", headers=BYTES | {"Upload-Offset": str(offset)}, content=content)

    def start_blob(self):
        return self.registry.base_url.join(self.registry.post("blobs/uploads/").raise_for_status().headers["Location"])

    def put_blob(self, content):
        """In one PUT, as containerd does."""
        return self.registry.put(self.start_blob(), params={"digest": f"sha256:{sha(content)}"}, content=content)

    def blob(self, content):
        self.put_blob(content).raise_for_status()
        return described(content)

    def put_manifest(self, document, tag=None):
        content = json.dumps(document).encode()
        kind = {"Content-Type": INDEX if "manifests" in document else MANIFEST}
        return self.registry.put(f"manifests/{tag or 'sha256:' + sha(content)}", content=content, headers=kind)

    def manifest(self, layers, architecture="amd64", system="linux"):
        sent = [self.blob(gzip.compress(layer, mtime=0)) for layer in layers]
        return {"schemaVersion": 2, "config": self.blob(config(architecture, layers, system)), "layers": sent}

    def child(self, document):
        self.put_manifest(document).raise_for_status()
        return described(json.dumps(document).encode())

    def push(self, layers, tag="latest"):
        return self.put_manifest(self.manifest(layers), tag)


def described(content):
    return {"digest": f"sha256:{sha(content)}", "size": len(content)}
