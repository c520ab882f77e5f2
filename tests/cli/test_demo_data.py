from collections import Counter

import pytest

from sequester.cli.demo_data import TEAMS, write_demo
from sequester.containers.archive import read_archive
from sequester.containers.interpreter import python_image
from sequester.datasets.reading import import_dataset
from sequester.spec.load import load_challenge
from sequester_worker.sandbox.run import Container, Host, run_container


@pytest.fixture
def demo(tmp_path, store):
    spec = load_challenge(write_demo(tmp_path / "demo"))
    return spec, import_dataset(spec.datasets["degraded"], store)


def test_copies_of_one_photo_are_one_group(demo):
    _, dataset = demo
    assert dataset.warnings == []
    assert list(Counter(item.group for item in dataset.truth.items).values()) == [3] * 5
    assert Counter(item.collection for item in dataset.truth.items) == {"dark": 5, "haze": 5, "noise": 5}


def test_demo_is_the_same_each_time(demo, tmp_path, store):
    again = load_challenge(write_demo(tmp_path / "demo"))
    assert import_dataset(again.datasets["degraded"], store).pictures == demo[1].pictures


@pytest.mark.parametrize("team", TEAMS, ids=lambda team: team.algorithm)
def test_example_team_runs_within_the_tracks_limits(team, demo, engine, store, tmp_path):
    spec, dataset = demo
    python_image(tmp_path / "image.tar", team.script)
    result = run_container(
        Container(read_archive(tmp_path / "image.tar", store)),
        dataset.truth.items,
        dataset.pictures,
        classes=[],
        track=spec.tracks["enhance"],
        host=Host(engine, tmp_path / "work"),
        store=store,
    )
    assert result.failure is None, (result.detail, result.log)
    assert [(out.width, out.height) for out in result.outputs] == [(one.width, one.height) for one in dataset.pictures]
