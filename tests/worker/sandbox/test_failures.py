import os
import time
from dataclasses import replace

import pytest

from sequester.containers.build import File
from sequester.errors import Failure, Unavailable
from sequester_worker.sandbox import connection, host, images, run
from sequester_worker.sandbox.execution import MAX_LOG, Record

COPY = "cp /input/* /output; cd /output; set -- *"
MB = 1 << 20
HUNGRY = "dd if=/dev/zero of=/dev/null bs=200M count=1"


@pytest.mark.parametrize(
    ("script", "limits", "failure", "advice"),
    [
        ("sleep 30", {"time_limit": 0.4}, Failure.TIME_LIMIT, "0.4 s"),
        ("exec >&- 2>&-; sleep 30", {"time_limit": 0.4}, Failure.TIME_LIMIT, "0.4 s"),
        (HUNGRY, {"memory": 64 * MB}, Failure.OUT_OF_MEMORY, "64 MiB"),
        (f"{HUNGRY}; sleep 1", {"memory": 64 * MB, "outputs": "boxes"}, Failure.OUT_OF_MEMORY, "64 MiB"),
        ("echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1", {}, Failure.OUT_OF_GPU_MEMORY, "batches"),
        (f"{COPY}; exit 1", {}, Failure.CRASHED, "code 1"),
        ("exit 137", {}, Failure.CRASHED, "code 137"),
        ("mkdir /results", {}, Failure.CRASHED, "outside /output and /tmp"),
        ("true", {}, Failure.MISSING_OUTPUT, "3 of 3"),
        (f"{COPY}; mv $1 enhanced-$1", {}, Failure.MISSING_OUTPUT, "There is enhanced-x"),
        (f"{COPY}; truncate -s 100 $1", {}, Failure.BAD_OUTPUT, ".png: It cannot be decoded"),
        (f"{COPY}; ln -sf /input/$1 $1", {}, Failure.BAD_OUTPUT, "link"),
        (f"{COPY}; ln -s .. up", {"outputs": "boxes"}, Failure.BAD_OUTPUT, "link"),
        (f"{COPY}; rm $1; mkfifo $1", {}, Failure.BAD_OUTPUT, "pipe"),
        (f"{COPY}; mkfifo $(printf '\\377')", {}, Failure.BAD_OUTPUT, "/output/? is"),
        ("mkdir -p /output/$(seq -s / 500)", {}, Failure.BAD_OUTPUT, "nested"),
    ],
)
def test_each_fault_has_its_class(bench, script, limits, failure, advice):
    result = bench.sh(script, **limits)
    assert (result.failure, result.outputs) == (failure, None)
    assert advice in result.detail and result.seconds < 20


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (["/absent"], {}),
        (["absent"], {}),
        (["/app/run.sh"], {}),
        (["/app/windows.sh"], {"files": {"/app/windows.sh": File(b"#!/bin/sh\r\ntrue\r\n", 0o755)}}),
        (["/app/garbage"], {"files": {"/app/garbage": File(b"\x7fELF", 0o755)}}),
        (None, {"command": []}),
        (None, {"workdir": "/bin/busybox"}),
        (None, {"env": {"A": "\0"}}),
    ],
)
def test_a_command_that_cannot_start_is_the_teams_fault(bench, command, options):
    assert bench.run(bench.image(**options), command).failure == Failure.CANNOT_START


@pytest.fixture(params=["tmpfs", "ext4", "watched"])
def space(request, monkeypatch):
    """Limits under which /output is of each kind."""
    if request.param == "watched":
        monkeypatch.setattr(run, "mount_bounded", lambda *_: False)
    return {"max_output": 4 * MB, "memory": (64 if request.param == "ext4" else 512) * MB}


@pytest.mark.parametrize(
    "script",
    [
        "head -c 30000000 /dev/zero > /output/big; exit 0",
        "fallocate -l 600M /output/big",
        "truncate -s 60M /output/sparse",
        "cd /output; seq 1500 | xargs touch",
    ],
)
def test_too_much_output_has_its_class(bench, space, script):
    assert bench.sh(script, **space).failure == Failure.TOO_MUCH_OUTPUT


def test_the_whole_allowance_can_be_used(bench, space):
    assert bench.sh(f"{COPY}; head -c {4 * MB - 8000} /dev/zero > notes", **space).outputs == bench.pictures


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may mount")
@pytest.mark.parametrize(("memory", "kind"), [(512, "tmpfs"), (64, "ext4")])
def test_output_is_a_bounded_file_system(bench, memory, kind):
    result = bench.sh("df -Tm /output | tail -1", max_output=4 * MB, memory=memory * MB)
    assert result.log.split()[1] == kind and int(result.log.split()[2]) < 20


def test_the_watcher_ends_a_run_that_writes_too_much(bench, monkeypatch):
    monkeypatch.setattr(run, "mount_bounded", lambda *_: False)
    result = bench.sh("head -c 5000000 /dev/zero > /output/big; sleep 30", max_output=4 * MB)
    assert result.failure == Failure.TOO_MUCH_OUTPUT and result.seconds < 20


def test_a_long_log_keeps_its_end(bench):
    result = bench.sh("head -c 20000000 /dev/zero; echo Traceback >&2; exit 1")
    assert result.log.endswith("Traceback\n") and len(result.log) < MAX_LOG + 100
    assert result.log.startswith(f"[The first {20_000_010 - MAX_LOG:,} bytes")


def test_a_run_can_be_cancelled(bench):
    result = bench.sh("sleep 30", stop=bench.running)
    assert result.failure == Failure.CANCELLED and 0 < result.seconds < 20


def test_a_container_that_the_operator_kills_is_no_fault_of_the_team(bench):
    def kill():
        for container in bench.running():
            bench.api.kill(container)

    with pytest.raises(Unavailable, match="told to kill"):
        bench.sh("sleep 30", stop=kill)


def test_memory_that_ran_out_is_known_even_if_the_engine_saw_the_exit_first(bench, monkeypatch):
    inspect = bench.api.inspect_container
    monkeypatch.setattr(bench.api, "inspect_container", lambda name: inspect(name) | {"State": {"OOMKilled": False}})
    assert bench.sh(HUNGRY, memory=64 * MB).failure == Failure.OUT_OF_MEMORY


def test_peak_memory_is_measured(bench, monkeypatch):
    record = Record()
    monkeypatch.setattr(run, "Record", lambda: record)
    script = "head -c 50000000 /dev/zero > /tmp/held; sleep 30"
    assert 50e6 < bench.sh(script, stop=lambda: (record.peak_memory or 0) > 50e6).peak_memory < 70e6


def test_the_clock_starts_with_the_container(bench, monkeypatch):
    load, loaded = images.load, []
    monkeypatch.setattr(images, "load", lambda *given: (time.sleep(1), load(*given), loaded.append(time.monotonic())))
    result = bench.run(bench.image(f"{COPY} # loaded slowly"))
    assert result.outputs == bench.pictures and result.seconds < time.monotonic() - loaded[0]


def test_low_disk_is_no_fault_of_the_team(bench):
    bench.host = replace(bench.host, reserve=1 << 60)
    with pytest.raises(host.LowDisk, match="Free some space"):
        bench.sh(COPY)


def test_a_worker_with_no_gpu_does_not_blame_the_team(bench):
    with pytest.raises(Unavailable, match="need a GPU"):
        bench.sh(COPY, gpu=True)


def test_an_unknown_runtime_is_never_replaced_by_the_default(bench):
    bench.host = replace(bench.host, runtime="absent")
    with pytest.raises(Exception, match=r"(?i)unknown.*runtime"):
        bench.sh(COPY)


def test_an_engine_that_ignores_the_runtime_is_refused(bench, monkeypatch):
    bench.host = replace(bench.host, runtime="runc")
    assert bench.sh(COPY).outputs == bench.pictures
    create = bench.api.create_container_from_config

    def ignoring(request, name):
        del request["HostConfig"]["Runtime"]
        return create(request, name)

    monkeypatch.setattr(bench.api, "create_container_from_config", ignoring)
    bench.host = replace(bench.host, runtime="runsc")
    with pytest.raises(Unavailable, match="ignores the runtime runsc"):
        bench.sh(COPY)


def test_a_run_is_refused_when_the_engine_warns_of_a_dropped_limit(bench, monkeypatch):
    create = bench.api.create_container_from_config
    warning = {"Warnings": ["Your kernel does not support PIDs limit capabilities. PIDs limit discarded."]}
    monkeypatch.setattr(bench.api, "create_container_from_config", lambda *arguments: create(*arguments) | warning)
    with pytest.raises(Unavailable, match="PIDs limit"):
        bench.sh(COPY)


def test_an_engine_that_cannot_limit_memory_is_refused(bench, monkeypatch):
    info = bench.api.info() | {"MemoryLimit": False}
    monkeypatch.setattr(type(bench.api), "info", lambda _: info)
    with pytest.raises(Unavailable, match="cannot limit memory"):
        connection.connect.__wrapped__(bench.host.engine)


@pytest.mark.parametrize("call", ["load_image", "create_container_from_config", "start", "wait"])
def test_a_fault_of_the_engine_raises_and_leaves_nothing(bench, monkeypatch, call):
    def broken(*_, **__):
        raise ConnectionError(call)

    monkeypatch.setattr(type(bench.api), call, broken)
    with pytest.raises(ConnectionError, match=call):
        bench.run(bench.image(f"# {call}"))
