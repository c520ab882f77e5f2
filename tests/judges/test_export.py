import os

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from sequester_worker.judges.runtimes import export, winograd
from sequester_worker.judges.runtimes.eager import OnPixels, eager_network


class Mixed(nn.Module):
    """Runs of 3x3 convolutions, with the other things that their results can meet."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3, padding=1)
        self.run = nn.Sequential(nn.Conv2d(8, 12, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
        self.run += nn.Sequential(nn.Conv2d(12, 8, 3, padding=1, bias=False), nn.LeakyReLU(0.1))
        self.branch = nn.Conv2d(8, 8, 3, padding=1)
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
    assert_same_outputs(export.exported_or_eager(module, tmp_path / "net.onnx"), module)
    assert [node.op_type for node in onnx.load(tmp_path / "net.onnx").graph.node].count("Conv") == 4


@pytest.mark.parametrize("body", [Unexportable, Branching])
def test_a_model_whose_export_fails_or_differs_runs_in_torch(body, tmp_path, caplog, capfd):
    module = OnPixels(body(), (8, 8))
    assert_same_outputs(export.exported_or_eager(module, tmp_path / "net.onnx"), module)
    assert not list(tmp_path.iterdir())
    assert "runs in torch" in caplog.text
    assert capfd.readouterr().out == ""


def test_the_export_used_longest_ago_is_removed(tmp_path):
    for age in range(export.KEPT_EXPORTS):
        (tmp_path / f"{age}.onnx").touch()
        os.utime(tmp_path / f"{age}.onnx", (age, age))
    export.exported_or_eager(OnPixels(nn.ReLU(), (8, 8)), tmp_path / "new.onnx")
    assert {path.stem for path in tmp_path.iterdir()} == {"new", *map(str, range(1, export.KEPT_EXPORTS))}
