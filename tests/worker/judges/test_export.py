import os

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from sequester_worker.judges.runtimes import dense, export, winograd
from sequester_worker.judges.runtimes.eager import OnPixels, eager_network


def trained_norm(channels):
    norm = nn.BatchNorm2d(channels)
    for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        nn.init.uniform_(tensor, 0.5, 2)
    return norm


def operators(path):
    return [node.op_type for node in onnx.load(path).graph.node]


class Mixed(nn.Module):
    """Runs of 3x3 convolutions, with the other things that their results can meet."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3, padding=1)
        self.run = nn.Sequential(nn.Conv2d(8, 12, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
        self.run += nn.Sequential(nn.Conv2d(12, 8, 3, padding=1, bias=False), nn.LeakyReLU(0.1))
        self.branch = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), trained_norm(8))
        self.others = nn.Sequential(nn.Conv2d(8, 8, 3, 2, 1), nn.Conv2d(8, 8, 3, 1, 1, groups=2), nn.Conv2d(8, 8, 3))

    def forward(self, x):
        x = self.run(self.stem(x))
        return [x, self.others(x + self.branch(x))]


class Unexportable(nn.Module):
    def forward(self, x):
        return torch.special.i0(x)


class Branching(nn.Module):
    def forward(self, x):
        return x + 1 if torch.onnx.is_in_onnx_export() else x


def assert_same_outputs(network, module):
    image = np.random.default_rng(1).integers(0, 256, (*module.size[::-1], 3), np.uint8)
    for ours, theirs in zip(network.run([image])[0], eager_network(module, "cpu").run([image])[0], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("size", [(32, 32), (38, 22), (21, 35)])
def test_winograd_convolutions_give_the_same_outputs(size, tmp_path, monkeypatch):
    monkeypatch.setattr(winograd, "MIN_CHANNELS", 8)
    monkeypatch.setattr(winograd, "MIN_MULTIPLICATIONS", 0)
    torch.manual_seed(0)
    module = OnPixels(Mixed(), size)
    assert_same_outputs(export.exported_or_eager(lambda: module, tmp_path / "net.onnx"), module)
    assert operators(tmp_path / "net.onnx").count("Conv") == 4
    assert "BatchNormalization" not in operators(tmp_path / "net.onnx")


HEADS = {
    "linear": lambda: [nn.Flatten(), nn.Linear(288, 40), nn.ReLU(), nn.Linear(40, 7)],
    "convolutions": lambda: [
        nn.Conv2d(8, 40, 6),
        nn.ReLU(),
        nn.Conv2d(40, 9, 1),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
    ],
    "unknown layer": lambda: [nn.Flatten(), nn.Linear(288, 40), nn.Softmax(1)],
    "planes": lambda: [nn.Conv2d(8, 40, 6)],
}


@pytest.mark.parametrize(("head", "batch"), [("linear", 8), ("convolutions", 8), ("unknown layer", 1), ("planes", 1)])
def test_images_that_share_the_dense_layers_get_what_each_gets_alone(head, batch, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(dense, "MIN_BYTES", 10_000)
    torch.manual_seed(0)
    module = OnPixels(nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), *HEADS[head]()), (8, 8))
    network = export.exported_or_eager(lambda: module, tmp_path / "net.onnx")
    assert network.batch == batch and not caplog.text
    assert_same_outputs(network, module)
    images = list(np.random.default_rng(0).integers(0, 256, (min(batch, 5), 8, 8, 3), np.uint8))
    np.testing.assert_equal(network.run(images), [network.run([image])[0] for image in images])


@pytest.mark.parametrize("body", [Unexportable, Branching])
def test_a_model_whose_export_fails_or_differs_runs_in_torch(body, tmp_path, caplog, capfd):
    module = OnPixels(body(), (8, 8))
    assert_same_outputs(export.exported_or_eager(lambda: module, tmp_path / "net.onnx"), module)
    assert not list(tmp_path.iterdir())
    assert "runs in torch" in caplog.text
    assert capfd.readouterr().out == ""


def test_the_export_used_longest_ago_is_removed(tmp_path):
    for age in range(export.KEPT_EXPORTS):
        (tmp_path / f"{age}.onnx").touch()
        (tmp_path / f"{age}.weights").touch()
        os.utime(tmp_path / f"{age}.onnx", (age, age))
    export.exported_or_eager(lambda: OnPixels(nn.ReLU(), (8, 8)), tmp_path / "new.onnx")
    assert {path.stem for path in tmp_path.iterdir()} == {"new", *map(str, range(1, export.KEPT_EXPORTS))}


def test_what_a_killed_export_left_is_removed_and_one_under_way_is_not(tmp_path):
    for name in ("tmp-killed", "tmp-under-way"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "net.weights").touch()
    os.utime(tmp_path / "tmp-killed", (0, 0))
    export.exported_or_eager(lambda: OnPixels(nn.ReLU(), (8, 8)), tmp_path / "new.onnx")
    assert [path.name for path in tmp_path.glob("tmp*")] == ["tmp-under-way"]
