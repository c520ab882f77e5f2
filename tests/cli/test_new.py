import numpy as np
import pytest
from typer.testing import CliRunner

from sequester.cli.new import app
from sequester.containers.archive import read_archive
from sequester.containers.interpreter import python_image
from sequester.datasets.image_files import decode, keep
from sequester.datasets.reading import survey
from sequester.errors import Refusal
from sequester.spec.load import load_challenge
from sequester.spec.tracks import TrackSpec
from sequester.values import Item
from sequester_worker.sandbox.run import Container, Host, run_container
from tests.support.datasets import voc, write

FRAME = np.full((48, 64, 3), 100, np.uint8)
FRAME[10:31, 20:51] = 120
FLAT = np.full((1, 1, 3), 7, np.uint8)


def new(*arguments):
    assert CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code == 0


@pytest.mark.parametrize(
    ("year", "protocols"),
    [
        ("ug2-2018", ["ug2-2018-recognition", "ug2-2018-inspection"]),
        ("ug2-2019", ["ug2-2019-detection", "ug2-2019-classification", *["ug2-2019-poor-visibility"] * 3]),
    ],
)
def test_challenge_has_every_track_with_a_live_dry_run_and_a_secret_final(year, protocols, tmp_path):
    new("challenge", "--from", year, tmp_path / "new")
    spec = load_challenge(tmp_path / "new/challenge.toml")
    assert [track.protocol for track in spec.tracks.values()] == protocols
    for track in spec.tracks.values():
        assert {name: spec.is_live(phase) for name, phase in track.phases.items()} == {"dry-run": True, "final": False}
        assert spec.datasets[track.phases["final"].dataset].release == "nothing"


@pytest.mark.parametrize("year", ["ug2-2018", "ug2-2019"])
def test_data_laid_out_as_the_comments_say_is_accepted(year, tmp_path):
    new("challenge", "--from", year, tmp_path / "mine.toml")
    labels = {
        "voc": {"UAV/flight/0.xml": voc(("car", 20, 10, 50, 30))},
        "vatic": {"flight.txt": '0 20 10 50 30 0 0 0 0 "car"'},
        "darkface": {"UAV/flight/0.txt": "1\n20 10 50 30"},
    }
    write(tmp_path, {"data/UG2ImageNet.txt": "n02814533 car"})
    for dataset in load_challenge(tmp_path / "mine.toml").datasets.values():
        write(dataset.images, {"UAV/flight/0.png": FRAME})
        if dataset.truth:
            write(dataset.truth, labels[dataset.format])
        [item] = survey(dataset).truth.items
        assert (item.collection, item.group) == (("UAV", "UAV/flight") if dataset.folders else ("all", item.name))


def test_no_file_is_replaced_and_no_kit_is_half_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"challenge.toml": "mine", "enhancer/enhance.py": "mine"})
    with pytest.raises(Refusal, match=r"would replace challenge\.toml"):
        new("challenge", "--from", "ug2-2019")
    with pytest.raises(Refusal, match=r"would replace enhancer/enhance\.py"):
        new("enhancer")
    with pytest.raises(Refusal, match=r"Cannot write challenge\.toml/"):
        new("detector", "challenge.toml")
    assert [file.read_text() for file in tmp_path.rglob("*") if file.is_file()] == ["mine", "mine"]


@pytest.fixture
def run_kit(engine, store, tmp_path):
    def run(kit, protocol):
        new(kit, tmp_path / kit)
        [script] = (tmp_path / kit).glob("*.py")
        assert f"COPY {script.name} " in (tmp_path / kit / "Dockerfile").read_text()
        python_image(tmp_path / "image.tar", script)
        result = run_container(
            Container(read_archive(tmp_path / "image.tar", store)),
            [Item("a/0", 64, 48, "a", sequence="a"), Item("b/0", 1, 1, "b", sequence="b")],
            [keep(FRAME, store), keep(FLAT, store)],
            classes=["traffic light", "car"],
            track=TrackSpec(protocol=protocol),
            host=Host(engine, tmp_path / "work"),
            store=store,
        )
        assert result.failure is None, (result.detail, result.log)
        return result.outputs

    return run


def test_enhancer_kit_works_in_the_sandbox_on_sequences(run_kit, store):
    frame, flat = (decode(store.path(picture.blob)) for picture in run_kit("enhancer", "ug2-2019-classification"))
    assert np.array_equal(frame, np.where(FRAME == 120, 255, 0))
    assert np.array_equal(flat, FLAT)


def test_detector_kit_works_in_the_sandbox_whatever_the_classes(run_kit):
    found = run_kit("detector", "ug2-2019-poor-visibility")
    assert (found.item.tolist(), found.label.tolist(), found.xyxy.tolist()) == ([0], [0], [[20, 10, 50, 30]])
