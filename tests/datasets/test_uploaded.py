import subprocess
import zipfile

import pytest

from sequester.datasets import uploaded
from sequester.plugins.outputs import Expected
from sequester.spec.tracks import TrackSpec
from sequester.storage.store import Store
from sequester.values import Detections
from tests.support.datasets import refusal


def request(folder, text):
    with zipfile.ZipFile(folder / "upload", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("café.txt", text)
    return folder / "upload", Expected(["café"], [], ["cat"], TrackSpec(protocol="ug2-2019-poor-visibility"))


def test_another_process_gives_the_same_blob_and_the_same_refusal(tmp_path, monkeypatch):
    store = Store(tmp_path / "store")

    def outcomes():
        blob, _ = uploaded.store_results(*request(tmp_path, "cat 0.5 1 2 30 40\n"), store)
        return blob, refusal(uploaded.store_results, *request(tmp_path, "dög 0.5 1 2 30 40\n"), store)

    blob, said = outcomes()
    assert store.load(blob, Detections).xyxy.tolist() == [[1, 2, 30, 40]] and "café.txt, line 1" in said
    monkeypatch.setattr(uploaded, "SMALL", 0)
    monkeypatch.delattr(uploaded, "_read")
    assert outcomes() == (blob, said)


def test_a_small_zip_of_much_text_is_not_read_here_and_a_reader_that_dies_stores_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, -9, stderr=b""))
    store = Store(tmp_path / "store")
    with pytest.raises(RuntimeError, match="status -9"):
        uploaded.store_results(*request(tmp_path, "\n" * (uploaded.SMALL + 1)), store)
    assert not list(store.blobs())
