"""Runs a probe as if it were a team's container, and checks from the inside that the sandbox holds."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from docker.errors import DockerException

from sequester.containers.archive import read_archive
from sequester.containers.build import File, write_archive
from sequester.datasets.image_files import keep
from sequester.errors import Failure, Unavailable
from sequester.plugins.outputs import JUDGED
from sequester.spec.tracks import TrackSpec
from sequester.storage.store import Store
from sequester.values import Item
from sequester_worker.sandbox import probe
from sequester_worker.sandbox.confinement import MAX_PROCESSES
from sequester_worker.sandbox.run import Container, Host, run_container

EROFS = 30  # Linux's, whatever the host is
MEMORY = 64 << 20
CPUS = 0.5
STATUS, USERS, NETWORK, CGROUP = "/proc/self/status", "/proc/self/uid_map", "/proc/net/dev", "/sys/fs/cgroup"
# What the limit's file must start with, under cgroup v2 and under v1.
LIMITS = {
    "memory": {"memory.max": MEMORY, "memory/memory.limit_in_bytes": MEMORY},
    "swap": {"memory.swap.max": 0, "memory/memory.memsw.limit_in_bytes": MEMORY},
    "processes": {"pids.max": MAX_PROCESSES, "pids/pids.max": MAX_PROCESSES},
    "CPU": dict.fromkeys(["cpu.max", "cpu/cpu.cfs_quota_us"], int(CPUS * 100_000)),
}
# A kernel with these drivers, as Docker Desktop's, puts them in every network namespace. They are down.
TUNNELS = {"tunl0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0", "sit0", "ip6tnl0", "ip6gre0"}


def prove(host: Host, store: Store) -> None:
    """Check that the sandbox holds, or raise Unavailable with everything that failed."""
    seen = _run_probe(host, store, gpu=False)
    faults = [*_privileges(seen), *_access(seen)]
    # gVisor and Kata are limited as a whole, from outside, and show the container a kernel of their own.
    if host.runtime in (None, "runc"):
        faults += _limits(seen)
    if faults:
        raise Unavailable(
            f"The sandbox does not hold, so no container is run: {'; '.join(faults)}. "
            "Check the engine's configuration, or use Docker Engine with runc."
        )


def count_gpus(host: Host, store: Store) -> int:
    """Return how many GPUs a container of a GPU track sees."""
    return _gpus(_run_probe(host, store, gpu=True))


def _run_probe(host: Host, store: Store, *, gpu: bool) -> dict[str, str]:
    cgroups = [f"{CGROUP}/{name}" for files in LIMITS.values() for name in files]
    program = probe.program(
        read=[STATUS, USERS, NETWORK, "/input/", "/dev/", *cgroups], create=["/new", "/input/new", "/output/new"]
    )
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "probe.tar")
        write_archive(archive, layers=[{"/probe": File(program, 0o755)}], command=["/probe"])
        container = Container(read_archive(archive, store))
    limits: dict[str, Any] = {"memory": MEMORY, "cpus": CPUS, "time_limit": 60, "gpu": gpu, "outputs": JUDGED}
    track = TrackSpec.model_construct(**limits)
    items, images = [Item("probe", 1, 1, "probe")], [keep(np.zeros((1, 1, 3), np.uint8), store)]
    try:
        ran = run_container(container, items, images, classes=[], track=track, host=host, store=store)
    except (DockerException, OSError) as error:
        raise Unavailable(f"The container engine could not run the sandbox's probe: {error}") from error
    if ran.failure != Failure.MISSING_OUTPUT:  # it ran to its end, and writes no file
        raise Unavailable(
            f"The sandbox's probe failed. {ran.detail} The engine must be able to run linux/amd64 images."
        )
    return probe.sections(ran.log)


def _privileges(seen: Mapping[str, str]) -> Iterator[str]:
    status = {name: value.split() for name, _, value in (line.partition(":") for line in seen[STATUS].splitlines())}
    rootless = re.match(r"\s*0\s+[1-9]", seen[USERS])
    if "0" in status.get("Uid", ["0"]) and not rootless:
        yield "it runs as root"
    if any(int(status.get(name, ["1"])[0], 16) for name in ("CapPrm", "CapEff", "CapBnd")):
        yield "it has capabilities"
    if probe.result(seen["no_new_privs"]) != 1:
        yield "it can gain privileges"


def _access(seen: Mapping[str, str]) -> Iterator[str]:
    interfaces = set(re.findall(r"^\s*(\S+):", seen[NETWORK], re.M)) - TUNNELS
    if interfaces != {"lo"}:
        yield f"its network interfaces are not loopback alone ({', '.join(sorted(interfaces))})"
    for folder in ("/", "/input/"):
        if probe.result(seen[f"{folder}new"]) != -EROFS:
            yield f"{folder} is not read-only"
    if seen["/input/"].count(".png") != 1:
        yield "it does not see its input"
    if probe.result(seen["/output/new"]) != 0:
        yield "it cannot write to /output"
    if _gpus(seen):
        yield "it sees a GPU that it was not given"


def _limits(seen: Mapping[str, str]) -> Iterator[str]:
    for limit, files in LIMITS.items():
        if not any(seen[f"{CGROUP}/{name}"].split()[:1] == [str(value)] for name, value in files.items()):
            yield f"its limit on {limit} is not in force"


def _gpus(seen: Mapping[str, str]) -> int:
    return len(re.findall(r"nvidia\d", seen["/dev/"]))
