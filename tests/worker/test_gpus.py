"""On a stand-in for PyTorch's answers: no GPU is needed, and none is proved to work."""

from types import SimpleNamespace

from sequester.spec.tracks import TrackSpec
from sequester_worker import gpus
from sequester_worker.sandbox import confinement
from sequester_worker.sandbox.host import Host
from sequester_worker.sandbox.stage import Stage


def test_container_is_given_its_workers_gpu_alone_by_uuid(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,2")
    monkeypatch.setattr(gpus, "_properties", lambda device: SimpleNamespace(uuid={"cuda:1": "b"}[device]))
    host = Host(engine, tmp_path, "cuda:1", gpu=gpus.identity("cuda:1"))
    for needed, given in ((True, [["GPU-b"]]), (False, [])):
        request = confinement.request("i", None, {}, Stage(tmp_path), TrackSpec.model_construct(gpu=needed), host, None)
        assert [each["DeviceIDs"] for each in request["HostConfig"]["DeviceRequests"]] == given
