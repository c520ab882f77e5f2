import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub import constants

from sequester.datasets.hub import pinned
from sequester.errors import Refusal
from sequester.tasks.classification.judges import TimmSpec
from sequester.tasks.detection.judges import TransformersDetector, YunetSpec


class Hub(BaseHTTPRequestHandler):
    """Each file holds its own address."""

    def do_HEAD(self):
        errors = {"absent": "RepoNotFound", "/v9/": "RevisionNotFound", "pickled/resolve/main/model": "EntryNotFound"}
        error = next((code for word, code in errors.items() if word in self.path), None)
        self.send_response(404 if error else 403 if "blocked" in self.path else 200)
        if error:
            self.send_header("X-Error-Code", error)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", Path(self.path).stem)
        self.send_header("Content-Length", str(len(self.path)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.path.encode())


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        yield
        server.shutdown()


def test_a_timm_name_is_fetched_from_timms_account():
    files = pinned(TimmSpec(kind="timm", model="vgg16.tv_in1k", revision="v2")).paths()
    assert {key: path.read_text() for key, path in files.items()} == {
        "config": "/timm/vgg16.tv_in1k/resolve/v2/config.json",
        "weights": "/timm/vgg16.tv_in1k/resolve/v2/model.safetensors",
    }


def test_fine_tuned_weights_keep_their_place_beside_the_hubs_settings():
    spec = pinned(TransformersDetector(kind="transformers", model="lab/detr", weights=Path("tuned.safetensors")))
    assert spec.weights == Path("tuned.safetensors")
    assert spec.preprocessor.read_text() == "/lab/detr/resolve/main/preprocessor_config.json"


@pytest.mark.parametrize(
    "spec", [YunetSpec(kind="yunet", weights=Path("a")), TimmSpec(kind="timm", model="vgg16", weights=Path("a"))]
)
def test_a_judge_from_files_is_left_alone(spec):
    assert pinned(spec) == spec


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"model": "lab/absent"}, "no model lab/absent"),
        ({"model": "lab/net", "revision": "v9"}, "no revision 'v9'"),
        ({"model": "lab/pickled"}, "Pickled weights are never loaded"),
        ({"model": "lab/blocked"}, "did not give config.json"),
        ({"model": "../models/net"}, "not the name of a hub model"),
    ],
)
def test_what_the_hub_lacks_is_named(table, message):
    with pytest.raises(Refusal, match=message):
        pinned(TimmSpec(kind="timm", **table))


def test_a_download_that_breaks_off_is_named(monkeypatch):
    def broken(*_, **__):
        raise huggingface_hub.errors.HTTPError("the connection was reset")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", broken)
    with pytest.raises(Refusal, match=r"did not give config\.json"):
        pinned(TimmSpec(kind="timm", model="lab/net"))
