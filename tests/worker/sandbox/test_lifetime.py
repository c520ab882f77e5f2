"""Workers and engines that end, are killed, or are not root."""

import gc
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from sequester.errors import Unavailable
from sequester.storage.locks import is_held
from sequester_worker.sandbox import engine as engines
from sequester_worker.sandbox import stage
from sequester_worker.sandbox.connection import ping_error
from sequester_worker.sandbox.engine import find_engine, private_engine
from sequester_worker.sandbox.run import sweep
from tests.support.servers import eventually

ROOT = Path(__file__).parents[3]
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to become another user or to mount")
WORKER = """
import os, sys
from pathlib import Path
from sequester.storage.store import Store
from sequester_worker.sandbox import stage
from sequester_worker.sandbox.run import Host
from tests.worker.sandbox.conftest import Bench

folder = Path(sys.argv[2])
bench = Bench(folder, Host(sys.argv[1], folder / "work"), Store(folder / "store"))
"""


@contextmanager
def process(code, *arguments, wrapper=()):
    command = [*wrapper, sys.executable, "-c", code, *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


def test_a_killed_workers_container_does_not_run_on(bench):
    with process(WORKER + "bench.sh('sleep 60')", bench.host.engine, bench.folder):
        eventually(bench.running)
    eventually(lambda: not bench.left())


def test_a_sweep_takes_what_the_dead_left_and_nothing_else(bench):
    unguarded = WORKER + "stage._start_watcher = lambda *_: None; bench.sh('sleep 60')"
    with process(unguarded, bench.host.engine, bench.folder):
        eventually(bench.running)
    (dead,) = bench.running()
    other = bench.api.create_container(dead["Image"], "true", labels={stage.LABEL: "/another/installation"})
    swept = []
    with ThreadPoolExecutor() as pool:
        live = pool.submit(bench.sh, "sleep 60", stop=lambda: bool(swept))
        eventually(lambda: len(bench.running()) == 2)
        sweep(bench.host)
        swept.append(bench.left())
    assert live.result().failure == "cancelled"
    assert len(swept[0]) == 2 and dead["Id"] not in str(swept[0])
    bench.api.remove_container(other)


def test_runs_leave_no_descriptor_open(bench):
    def descriptors():
        bench.api.close()  # it keeps a connection for each of its last 25 URLs
        gc.collect()
        return len(list(Path("/proc/self/fd").iterdir()))

    bench.sh("true")
    before = descriptors()
    for _ in range(4):
        bench.sh("true")
    eventually(lambda: descriptors() <= before, seconds=30)


@as_root
def test_a_worker_that_is_not_root_reads_and_removes_private_outputs(bench):
    script = "umask 77; cp -r /input/. /output; chmod 600 /output/*/*; mkdir -p /output/a/b; chmod 0 /output/a /output"
    code = f"""{WORKER}
bench.sh("cp -r /input/. /output", sequences=True)  # imports what a run needs, while it may still read it
os.system(f"chown -R 4321:4321 {{folder}}")
os.setgid(4321)
os.setuid(4321)
result = bench.sh("id -u; {script}", sequences=True)
print(result.log.strip(), result.outputs == bench.pictures, bench.left())
"""
    socket = Path(bench.host.engine.removeprefix("unix://"))
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        for path in socket, socket.parent:
            os.chown(path, 4321, -1)
        try:
            with process(code, bench.host.engine, folder) as child:
                assert child.stdout.read() == "4321 True []\n"
        finally:
            for path in socket, socket.parent:
                os.chown(path, 0, -1)


@as_root
def test_a_worker_whose_mounts_the_engine_does_not_see_still_works(bench):
    code = WORKER + "print(bench.sh('cp /input/* /output').outputs == bench.pictures)"
    with process(code, bench.host.engine, bench.folder, wrapper=["unshare", "--mount"]) as child:
        assert child.stdout.read() == "True\n"


@as_root
def test_a_worker_whose_paths_the_engine_does_not_see_fails_loudly(bench):
    code = f"""{WORKER}
os.system(f"mount -t tmpfs -o size=4g hidden {{bench.host.folder('')}}")
try:
    print(bench.sh("ls /input"))
except Exception as error:
    print(error)
"""
    with process(code, bench.host.engine, bench.folder, wrapper=["unshare", "--mount"]) as child:
        assert child.stdout.read().startswith("The container engine does not see")


def test_the_engine_that_docker_host_names_is_used(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine)
    with find_engine(tmp_path / "private") as url:
        assert url == engine and not (tmp_path / "private").exists()


def test_a_named_engine_that_is_down_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    with pytest.raises(Unavailable, match=r"no engine answers at .*absent"), find_engine(tmp_path / "private"):
        pass


@pytest.fixture
def no_engine(tmp_path, monkeypatch):
    for name in "DOCKER_HOST", "DOCKER_CONTEXT":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(engines, "DEFAULT", f"unix://{tmp_path}/absent")


def test_with_no_engine_the_reason_is_exact(no_engine, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(Unavailable, match=r"no engine answers.*needs dockerd"), find_engine(tmp_path / "private"):
        pass


def test_a_private_engine_lasts_until_its_last_user_is_killed(engine, tmp_path):
    folder = tmp_path / ("a long name " * 12)
    code = """
import pathlib, sys, time
from sequester_worker.sandbox.engine import private_engine
with private_engine(pathlib.Path(sys.argv[1])) as url:
    print(url, flush=True)
    time.sleep(60)
"""
    with process(code, folder) as child:
        url = child.stdout.readline().strip()
        with private_engine(folder) as shared:
            assert shared == url != engine
        assert ping_error(url) is None
    eventually(lambda: not is_held(folder / "keeper.lock"))
    sockets = Path(url.removeprefix("unix://")).parent
    mounts = Path("/proc/self/mounts").read_text()
    assert not sockets.exists() and str(sockets) not in mounts and str(tmp_path) not in mounts
    assert ping_error(engine) is None


def test_a_private_engine_keeps_out_of_the_containerd_namespace_of_the_systems_engine(bench):
    shims = []

    def look():
        for container in bench.running():
            status = Path(f"/proc/{bench.api.inspect_container(container)['State']['Pid']}/status").read_text()
            shims.append(Path("/proc", status.partition("PPid:")[2].split()[0], "cmdline").read_text())
        return shims

    bench.sh("sleep 60", stop=look)
    assert "-namespace\0sequester-" in shims[0]


def test_an_engine_that_stops_during_a_run_is_no_fault_of_the_team(bench, no_engine, tmp_path):
    shared = bench.host
    with find_engine(tmp_path / "private") as url:
        bench.host = replace(shared, engine=url)
        pid = Path(url.removeprefix("unix://")).with_name("pid").read_text()
        api, stopped = stage.connect(url).api, []

        def stop_engine():
            if not stopped and api.containers():
                stopped.append(os.kill(int(pid), signal.SIGTERM))

        with pytest.raises(OSError):
            bench.sh("sleep 60", stop=stop_engine)
    assert stopped and not is_held(tmp_path / "private/keeper.lock")
    bench.host = shared
