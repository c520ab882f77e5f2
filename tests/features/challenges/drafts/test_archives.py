import io
import tarfile
import zipfile

import pytest

from sequester.errors import Outage, Refusal
from sequester.features.challenges.drafts import archives
from tests.support.datasets import away_once


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def unpacked(file, store, into="data", limit=1000):
    with archives.opened(file) as members:
        archives.check(members, limit)
        return archives.arranged(archives.stored(members, store, lambda *_: None), into)


@pytest.mark.parametrize(
    "names",
    [["a.png", "b/c.txt"], ["data/a.png", "data/b/c.txt", "__MACOSX/data/._a.png"], ["a.png", "b\\c.txt", "Thumbs.db"]],
)
def test_a_zip_gives_the_same_paths_however_it_was_made(tmp_path, store, names):
    assert set(unpacked(zipped(tmp_path / "z", dict.fromkeys(names, "x")), store)) == {"data/a.png", "data/b/c.txt"}


def test_every_unsafe_name_is_reported_at_once(tmp_path, store):
    names = ["../up", "/root", "a/../../b", "tab\tbed", "x" * 300, "both", "both/ways"]
    with pytest.raises(Refusal) as refusal:
        unpacked(zipped(tmp_path / "z", dict.fromkeys(names, "x")), store)
    assert len(refusal.value.problems) == 6 and list(store.blobs()) == []


def test_an_outage_of_the_store_is_not_blamed_on_a_file(tmp_path, store, monkeypatch):
    away_once(store, monkeypatch)
    with pytest.raises(Outage):
        unpacked(zipped(tmp_path / "z", {"a.png": "x"}), store)


def test_a_zip_that_inflates_past_the_limit_is_refused_before_it_is_read(tmp_path, store):
    with pytest.raises(Refusal, match="limit is 1,000"):
        unpacked(zipped(tmp_path / "z", {"zeros": bytes(1 << 20)}), store)
    assert list(store.blobs()) == []


def test_links_cut_files_and_other_files_are_refused(tmp_path, store):
    with tarfile.open(tmp_path / "link", "w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, "elsewhere"
        archive.addfile(link)
    with tarfile.open(tmp_path / "whole", "w") as archive:
        file = tarfile.TarInfo("file")
        file.size = 900
        archive.addfile(file, io.BytesIO(bytes(900)))
    (tmp_path / "cut").write_bytes((tmp_path / "whole").read_bytes()[:800])
    (tmp_path / "text").write_text("no archive")
    for name, message in (("link", "It is a link"), ("cut", "not a whole zip"), ("text", "not a whole zip")):
        with pytest.raises(Refusal, match=message):
            unpacked(tmp_path / name, store)


def test_names_that_a_zip_does_not_mark_as_utf_8_are_never_misread(tmp_path, store):
    content = zipped(tmp_path / "z", {"K??ln/a.png": "x"}).read_bytes()
    (tmp_path / "mac").write_bytes(content.replace(b"K??ln", "Köln".encode()))
    (tmp_path / "dos").write_bytes(content.replace(b"K??ln", "Kölln".encode("cp437")))
    assert list(unpacked(tmp_path / "mac", store)) == ["Köln/a.png"]
    with pytest.raises(Refusal, match=r"lln/a\.png' in the zip is not UTF-8"):
        unpacked(tmp_path / "dos", store)
