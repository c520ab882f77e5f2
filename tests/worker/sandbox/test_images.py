import gzip
import io
import tarfile
from dataclasses import replace

import pytest

from sequester.containers.archive import read_archive
from sequester.containers.build import File, Folder, Link, layer_bytes, write_archive
from sequester.containers.interpreter import python_image
from sequester.datasets.image_files import decode
from sequester.errors import Failure
from sequester_worker.sandbox import images
from tests.support.images import busybox, shell_image

COPY = "cp /input/* /output"
NEGATIVE = """
import getpass, multiprocessing, pathlib, socket
import numpy
from PIL import Image

def negative(path):
    Image.fromarray(255 - numpy.asarray(Image.open(path))).save(f"/output/{path.name}")

if __name__ == "__main__":
    print(getpass.getuser(), socket.gethostbyname("localhost"))
    with multiprocessing.Pool(2) as pool:
        pool.map(negative, pathlib.Path("/input").iterdir())
"""


def with_layer(bench, layer, script):
    (bench.folder / "layer").write_bytes(layer)
    write_archive(bench.folder / "image", layers=[busybox(), bench.folder / "layer"], command=["sh", "-c", script])
    return read_archive(bench.folder / "image", bench.store)


@pytest.fixture
def sent(bench, monkeypatch):
    """The size of each archive that the engine is given."""
    sizes, load = [], type(bench.api).load_image

    def counted(api, chunks, **options):
        archive = b"".join(chunks)
        sizes.append(len(archive))
        return load(api, archive, **options)

    monkeypatch.setattr(type(bench.api), "load_image", counted)
    return sizes


def test_weights_that_only_root_could_read_are_found(bench):
    cache = f"/root/.cache/{'long-name-' * 12}"
    files = {"/root": Folder(0o700), cache: Folder(0o700), f"{cache}/weights": File(b"1.5", 0o600)}
    files["/root/start"] = File(b"#!/bin/sh\ncat ~/.cache/*/weights", 0o700)
    assert bench.run(with_layer(bench, gzip.compress(layer_bytes(files)), "/root/start")).log == "1.5"


@pytest.mark.parametrize("user", ["app", "1000:1000"])
def test_home_is_that_of_the_images_own_user(bench, user):
    files = {"/etc/passwd": b"root:x:0:0::/root:\napp:x:1000:1000::/srv/app:\n", "/srv/app/w": File(b"2.5", 0o600)}
    assert bench.run(bench.image("cat ~/w", files, settings={"User": user})).log == "2.5"


def test_an_ordinary_program_finds_what_it_expects(bench):
    script = "whoami; stat -c %a /tmp; cp /bin/busybox /tmp/echo; /tmp/echo ran; pwd; echo $A $OMP_NUM_THREADS"
    script += "; df -m /dev/shm | awk 'NR > 1 {print $2}'"
    image = bench.image(script, env={"A": "b=c", "OMP_NUM_THREADS": "7"}, workdir="/app")
    assert bench.run(image).log.split() == ["sandbox", "1777", "ran", "/app", "b=c", "7", "8192"]


def test_a_command_replaces_entrypoint_and_arguments(bench):
    image = bench.image('echo "own $1"', settings={"Cmd": ["argument"]})
    assert [bench.run(image, command).log for command in (None, ["echo", "given"])] == ["own argument\n", "given\n"]


def test_links_in_the_image_do_not_move_the_mounts(bench):
    files = {"/output": Link("/input"), "/input": Link("/tmp"), "/tmp": b"a file", "/etc/hosts": Link("/output/x")}
    assert bench.run(bench.image(COPY, files)).outputs == bench.pictures


def test_the_archives_tag_leaves_an_image_of_that_name_untouched(bench):
    list(bench.api.load_image(shell_image(bench.folder / "ours", "echo ours", tag="victim:1").read_bytes()))
    before = bench.api.inspect_image("victim:1")["Id"]
    assert bench.run(bench.image("echo theirs", tag="victim:1")).log == "theirs\n"
    assert bench.api.inspect_image("victim:1")["Id"] == before


def test_an_image_is_loaded_once_and_a_changed_one_only_in_part(bench, sent):
    bench.run(bench.image("echo first"))
    sent.clear()
    assert [bench.run(bench.image("echo second")).log for _ in range(2)] == ["second\n"] * 2
    assert len(sent) == 1 and sent[0] < 50_000


def test_all_layers_are_sent_if_the_engine_has_lost_some(bench, sent, monkeypatch):
    monkeypatch.setattr(images, "_held_layers", lambda *_: ["0" * 64])
    assert bench.run(bench.image("echo whole")).log == "whole\n"
    assert len(sent) == 2


def test_what_a_later_layer_removed_stays_removed(bench):
    first = {"/data/kept": b"", "/data/gone": b"", "/cache/old": b""}
    second = {"/data/.wh.gone": File(b"", 0), "/cache/.wh..wh..opq": File(b"", 0), "/cache/new": b""}
    write_archive(bench.folder / "image", layers=[busybox(), first, second], command=["find", "/data", "/cache"])
    found = bench.run(read_archive(bench.folder / "image", bench.store)).log.split()
    assert found == ["/data", "/data/kept", "/cache", "/cache/new"]


def test_a_deleted_image_does_not_spoil_the_same_image_sent_again(bench):
    image = bench.image(f"{COPY} # deleted")
    assert bench.run(replace(image, layers=[])).failure == Failure.BAD_IMAGE
    assert bench.run(image).outputs == bench.pictures


def headers(*entries):
    """A layer of empty files and links, each a name, a type and a target."""
    blocks = []
    for name, kind, target in entries:
        info = tarfile.TarInfo(name)
        info.type, info.linkname = kind, target
        blocks.append(info.tobuf())
    return b"".join(blocks) + bytes(1024)


def sparse_file():
    buffer = io.BytesIO()
    info = tarfile.TarInfo("hole")
    info.pax_headers = {"GNU.sparse.size": str(1 << 20)}
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        tar.addfile(info)
    return buffer.getvalue()


BAD_LAYERS = {
    "cut short": layer_bytes({"a": bytes(5000)})[:2000],
    "sparse file": sparse_file(),
    "hard link to nothing": headers(("link", tarfile.LNKTYPE, "absent")),
    "file in a file": headers(("a", tarfile.REGTYPE, ""), ("a/b", tarfile.REGTYPE, "")),
    "file in a loop": headers(("a", tarfile.SYMTYPE, "a"), ("a/b", tarfile.REGTYPE, "")),
    "long name": headers(("a" * 300, tarfile.REGTYPE, "")),
}


@pytest.mark.parametrize("case", BAD_LAYERS)
def test_a_layer_that_cannot_be_unpacked_is_a_bad_image_each_time(bench, case):
    image = with_layer(bench, BAD_LAYERS[case], COPY)
    assert [bench.run(image).failure for _ in range(2)] == [Failure.BAD_IMAGE] * 2


def test_a_layer_with_no_end_marker_is_read(bench):
    assert bench.run(with_layer(bench, layer_bytes({"a": b"abc"})[:515], "cat /a")).log == "abc"


def test_an_engines_complaint_is_read_without_its_deprecated_field(bench, monkeypatch):
    monkeypatch.setattr(type(bench.api), "load_image", lambda *_, **__: [{"errorDetail": {"message": "max depth"}}])
    assert bench.run(bench.image("# too deep")).failure == Failure.BAD_IMAGE


def test_eviction_takes_our_least_recently_used_images_only(bench):
    list(bench.api.load_image(shell_image(bench.folder / "other", "echo other", tag="other:1").read_bytes()))
    old, new = bench.image("echo old"), bench.image("echo new")
    names = [images.use(image, bench.host) for image in (old, new)]
    for image in (new, old, new):
        bench.run(image)
    images.evict(bench.host, budget=bench.api.images(names[1])[0]["Size"] + 1000)
    kept = {name for image in bench.api.images() for name in image["RepoTags"] or []}
    assert kept & {*names, "other:1"} == {names[1], "other:1"}
    assert bench.run(old).log == "old\n"


def test_an_image_of_the_local_python_runs_and_shares_its_base(bench):
    built = []
    for name, text in ("negative.py", NEGATIVE), ("other.py", ""):
        (bench.folder / name).write_text(text)
        python_image(bench.folder / "python", bench.folder / name)
        built.append(read_archive(bench.folder / "python", bench.store))
    assert built[0].layers[0] == built[1].layers[0]
    result = bench.run(built[0])
    assert result.log == "sandbox 127.0.0.1\n"
    for given, output in zip(bench.pictures, result.outputs, strict=True):
        assert (decode(bench.store.path(output.blob)) == 255 - decode(bench.store.path(given.blob))).all()
