import shutil
import tomllib

import pytest

from sequester.errors import Refusal
from sequester.storage.store import file_hash
from tests.support.challenges import OTHER_BOX
from tests.support.datasets import write
from tests.support.servers import Server, eventually

LATER = "2090-01-01T23:59:59-12:00"


class Editor:
    def __init__(self, client, slug):
        self.client, self.slug, self.path = client, slug, f"/challenges/{slug}"
        client.post("/challenges", {"slug": slug})

    def settled(self):
        return eventually(lambda: not (draft := self.client.get(f"{self.path}/draft"))["progress"] and draft)

    def edit(self, *at, **values):
        self.client.request("PATCH", f"{self.path}/draft", json={"at": at, "values": values})

    def write(self, text, version):
        self.client.request("PUT", f"{self.path}/draft", json={"text": text, "version": version})

    def upload(self, folder, into):
        file = folder.parent / shutil.make_archive(f"{folder}-packed", "zip", folder)
        self.client.uploader(self.slug).send_blobs({file_hash(file): file})
        self.client.post(f"{self.path}/draft/files", {"archive": file_hash(file), "into": into})
        return self.settled()

    def check(self):
        self.client.post(f"{self.path}/draft/check")
        return self.settled()

    def propose(self):
        assert self.check()["problems"] == []
        return self.client.post(f"{self.path}/draft/revision")

    def apply(self):
        revision = self.propose()
        self.client.post(f"{self.path}/revisions/{revision['id']}/apply")
        return revision

    @property
    def file(self):
        return tomllib.loads(self.client.request("GET", f"{self.path}/challenge.toml").text)


def test_a_zipped_folder_makes_the_very_challenge_that_apply_would(small_on_either):
    small = small_on_either.edit(tracks={"restore": None})
    editor = Editor(small.server.admin, small.slug)
    assert editor.upload(small.folder, "ignored")["uploaded"] == {"clean": 12, "images": 12, "labels": 12}
    editor.apply()
    assert not editor.settled()["edited"] and editor.propose()["changes"] == []
    assert small.apply().revision["changes"] == []


def test_all_problems_of_the_files_come_at_once(small):
    write(small.folder, {"labels/original02.xml": "<annotation>", "bad/a.png": "no picture"})
    editor = Editor(small.server.admin, small.edit(datasets={"more": {"format": "images", "images": "bad"}}).slug)
    editor.upload(small.folder, "ignored")
    draft = editor.check()
    assert not draft["ready"] and all(word in str(draft["problems"]) for word in ("original02.xml", "a.png"))
    with pytest.raises(Refusal, match="original02"):
        editor.client.post(f"{editor.path}/draft/revision")


def test_a_path_names_an_upload_and_never_the_servers_disk(small):
    editor = Editor(small.server.admin, small.slug)
    editor.edit("datasets", "own", format="voc", images=str(small.folder / "images"), truth="../labels")
    assert ["among the uploads" in problem for problem in editor.check()["problems"]] == [True, True]


def test_a_stale_draft_cannot_undo_what_was_applied_meanwhile(small):
    editor = Editor(small.server.admin, small.apply(tracks={"restore": None}).slug)
    loaded = editor.settled()
    editor.edit(title="Mine")
    small.label(OTHER_BOX)
    small.apply(phase={"closes": LATER})
    with pytest.raises(Refusal, match="has changed since this text was loaded"):
        editor.write(loaded["text"], loaded["version"])
    with pytest.raises(Refusal, match="changed since you began"):
        editor.propose()
    assert len(editor.settled()["missed"]) == 2
    editor.client.post(f"{editor.path}/draft/catch-up")
    assert editor.apply()["changes"] == ['change title from "A small challenge" to "Mine"']
    assert editor.file["tracks"]["detect"]["phases"]["test"]["closes"].isoformat() == LATER


def test_text_with_a_mistake_is_kept_and_the_mistake_is_named(small):
    editor = Editor(small.server.admin, small.slug)
    editor.client.post(f"{editor.path}/draft/template", {"name": "ug2-2019"})
    draft = editor.settled()
    assert draft["problems"] and all("among the uploads" in problem for problem in draft["problems"])
    editor.write(draft["text"] + "\n[oops", draft["version"])
    assert editor.settled()["text"].endswith("[oops") and "not TOML" in editor.check()["problems"][0]


def test_a_hub_model_is_pinned_by_name_and_an_address_is_refused(tmp_path, engine):
    import timm
    from safetensors.torch import save_file

    cached = tmp_path / "hub/models--lab--tiny"
    snapshot = f"snapshots/{'a' * 40}"
    config = '{"architecture": "test_resnet", "num_classes": 1000, "pretrained_cfg": {"input_size": [3, 64, 64]}}'
    write(cached, {"refs/main": "a" * 40, f"{snapshot}/config.json": config})
    save_file(timm.create_model("test_resnet").state_dict(), weights := cached / snapshot / "model.safetensors")
    with Server(tmp_path / "home", engine) as server:
        server.env |= {"HF_HUB_CACHE": str(cached.parent), "HF_HUB_OFFLINE": "1"}
        server.serve("--no-workers")
        server.worker("light")
        editor = Editor(server.admin, "hub")
        editor.edit("judges", "net", kind="timm", model=f"{server.url}/model")
        assert "An address is never fetched" in editor.check()["problems"][0]
        editor.edit("judges", "net", model="lab/tiny")
        editor.apply()
        assert editor.file["judges"]["net"]["weights"] == "current/judges/net/model.safetensors"
        assert server.sql("SELECT id FROM holdings WHERE blob = :blob", blob=file_hash(weights))
        editor.edit("judges", "net", model="lab/other")
        assert "of the earlier model" in editor.settled()["problems"][0]
