import subprocess
import sys
import weakref

import pytest
import torch

from sequester.errors import Refusal, Unavailable
from sequester.spec.judges import PluginSpec
from sequester.tasks.detection.judges import DarknetSpec
from sequester_worker.judges import load as loading
from sequester_worker.judges.load import KEPT, load, release_gpu
from tests.support.judging import darknet_table, photos

PLUGIN = """
import numpy as np
from sequester_worker.judges.model import Model

def build(spec, device):
    box = np.array([[0, 0, 1, 1, spec.options["score"], 0]])
    return Model(prepare=np.mean, infer=lambda images: [box for _ in images], classes=[device])
"""


@pytest.fixture(autouse=True)
def nothing_loaded(monkeypatch):
    monkeypatch.setattr(loading, "_loaded", {})


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (tmp_path / "frame_judge.py").write_text(PLUGIN)
    (tmp_path / "frame_judge-1.dist-info").mkdir()
    (tmp_path / "frame_judge-1.dist-info/entry_points.txt").write_text("[sequester.judges]\nframe = frame_judge:build")
    monkeypatch.syspath_prepend(tmp_path)
    return PluginSpec(kind="plugin", plugin="frame", task="detection", options={"score": 0.5})


def test_an_installed_plugin_judges(plugin, tmp_path, judged):
    found = judged(load(plugin, "key", "cpu", tmp_path), photos()[0])
    assert (found.xyxy.tolist(), found.score.tolist()) == ([[0, 0, 226, 150]], [0.5])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"plugin": "os:system"}, "installed: frame"), ({"task": "classification"}, "cannot do classification")],
)
def test_a_wrong_plugin_is_refused(change, message, plugin, tmp_path):
    with pytest.raises(Refusal, match=message):
        load(plugin.model_copy(update=change), "key", "cpu", tmp_path)


def test_the_judge_used_longest_ago_is_dropped(plugin, tmp_path):
    first, second, *_ = (load(plugin, str(key), "cpu", tmp_path) for key in range(KEPT))
    assert load(plugin, "0", "cpu", tmp_path) is first
    load(plugin, "one more", "cpu", tmp_path)
    assert load(plugin, "0", "cpu", tmp_path) is first
    assert load(plugin, "1", "cpu", tmp_path) is not second


def test_evidence_is_shared_between_devices_but_not_with_the_plain_path(plugin, tmp_path):
    cpu, gpu, other_gpu = (load(plugin, "key", device, tmp_path) for device in ("cpu", "cuda:0", "cuda:1"))
    assert gpu.key == other_gpu.key == cpu.key != load(plugin, "key", "cpu", tmp_path, plain=True).key
    assert other_gpu.classes == ["cuda:1"]


def test_release_gpu_lets_go_of_its_judges_only(plugin, tmp_path):
    cpu, gpu = (weakref.ref(load(plugin, "key", device, tmp_path)) for device in ("cpu", "cuda:0"))
    release_gpu()
    assert gpu() is None and cpu() is not None


def test_an_absent_gpu_is_named(tmp_path):
    device = f"cuda:{torch.cuda.device_count()}"
    with pytest.raises(Unavailable, match=device):
        load(DarknetSpec(**darknet_table(tmp_path)), "key", device, tmp_path)


def test_a_missing_file_is_named(tmp_path, judge_of):
    with pytest.raises(Refusal, match=r"`weights`, absent\.weights"):
        judge_of(**darknet_table(tmp_path) | {"weights": tmp_path / "absent.weights"})


def test_a_restart_needs_no_torch(tmp_path):
    spec = DarknetSpec(**darknet_table(tmp_path))
    load(spec, "key", "cpu", tmp_path)
    script = """
import pathlib, sys
import sequester_worker.judges.examine
from sequester.tasks.detection.judges import DarknetSpec
from sequester_worker.judges.load import load
assert "onnxruntime" not in sys.modules
load(DarknetSpec.model_validate_json(sys.argv[1]), "key", "cpu", pathlib.Path(sys.argv[2]))
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, spec.model_dump_json(), tmp_path], check=True)


@pytest.mark.parametrize("suffix", ["onnx", "weights"])
def test_a_damaged_export_is_made_anew(tmp_path, suffix):
    spec = DarknetSpec(**darknet_table(tmp_path))
    loading._loaded.clear()
    export = tmp_path / f"{load(spec, 'key', 'cpu', tmp_path).key}.{suffix}"
    whole = export.read_bytes()
    export.write_bytes(whole[:999])
    loading._loaded.clear()
    load(spec, "key", "cpu", tmp_path)
    assert export.read_bytes() == whole
