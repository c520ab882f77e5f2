"""One cached client for each engine, and the check that the engine enforces limits."""

import functools
import os
from dataclasses import dataclass
from typing import Any

import docker
from docker.errors import DockerException

from sequester.errors import Unavailable

TIMEOUT = 120
SANDBOX_UID = 65_432  # above the accounts of people, and not `nobody`, which other services share
LIMITS = {"MemoryLimit": "memory", "SwapLimit": "swap", "PidsLimit": "processes", "CpuCfsQuota": "CPU"}


@dataclass(frozen=True)
class Engine:
    api: Any
    cpus: int
    memory: int
    rootless: bool
    shares_layers: bool  # it loads an archive that leaves out the layers that it has

    @property
    def owner(self) -> tuple[int, int]:
        """Return the user and group that own a container's outputs, as the worker sees them."""
        return (os.geteuid(), os.getegid()) if os.geteuid() else (SANDBOX_UID, SANDBOX_UID)

    @property
    def user(self) -> tuple[int, int]:
        """Return the same user and group, as the container sees them. A rootless engine shows its own user as 0."""
        return (0, 0) if self.rootless else self.owner


def client(url: str, timeout: float = TIMEOUT) -> Any:
    tls = docker.utils.kwargs_from_env().get("tls", False) if url.startswith("tcp://") else False
    api = docker.APIClient(url, version="auto", timeout=timeout, tls=tls)
    api.trust_env = False
    return api


def ping_error(url: str) -> str | None:
    """Return why the engine does not answer, or None if it does."""
    try:
        with client(url, timeout=5) as api:
            api.ping()
    except (DockerException, OSError) as error:
        denied = "PermissionError" in repr(error)
        return f"this user may not open {url} (join its group, docker)" if denied else f"no engine answers at {url}"
    return None


@functools.cache
def connect(url: str) -> Engine:
    try:
        api = client(url)
        info = api.info()
    except (DockerException, OSError) as error:
        raise Unavailable(f"The container engine at {url} does not answer. Start it, or set DOCKER_HOST.") from error
    if dropped := [limit for key, limit in LIMITS.items() if not info.get(key)]:
        raise Unavailable(
            f"The container engine cannot limit {', '.join(dropped)}, so no container is run on it. "
            "Use an engine that runs as root, or a rootless one with the cgroup v2 controllers delegated to it."
        )
    return Engine(
        api,
        cpus=info["NCPU"],
        memory=info["MemTotal"],
        rootless="name=rootless" in (info.get("SecurityOptions") or []),
        shares_layers="io.containerd.snapshotter" not in str(info.get("DriverStatus")),
    )
