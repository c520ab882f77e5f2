"""Everything that a container is allowed, as one request to the engine."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sequester.containers.build import variables
from sequester.errors import Unavailable
from sequester.spec.tracks import TrackSpec
from sequester_worker.sandbox.connection import connect
from sequester_worker.sandbox.host import Host
from sequester_worker.sandbox.stage import LABEL, Stage

MAX_PROCESSES = 4096  # threads count
HOSTNAME = "sandbox"
HOSTS = f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n"


def request(
    image: str,
    command: list[str] | None,
    own: Mapping[str, str],
    stage: Stage,
    track: TrackSpec,
    host: Host,
    file_size: int | None,
) -> dict[str, Any]:
    """Return the request that creates a confined container. `own` holds the variables that the team's image sets."""
    engine = connect(host.engine)
    cpus, memory, gpu = min(track.cpus, engine.cpus), int(track.memory), _gpu(track, host)
    env = {
        # Libraries count the host's cores, and more threads than the quota only wait for each other.
        "OMP_NUM_THREADS": own.get("OMP_NUM_THREADS", str(math.ceil(cpus))),
        "NVIDIA_VISIBLE_DEVICES": gpu or "void",
        "NVIDIA_DRIVER_CAPABILITIES": "compute,utility",
    }
    ulimits = {"core": 0} | ({"fsize": file_size} if file_size else {})
    return {
        "Image": image,
        **({"Entrypoint": command, "Cmd": []} if command else {}),
        "User": "{}:{}".format(*engine.user),
        "Env": variables(env),
        "Hostname": HOSTNAME,
        "Labels": {LABEL: str(stage.folder.parent)},
        "StopSignal": "SIGKILL",
        "AttachStdout": True,
        "AttachStderr": True,
        # The network mode alone would still show the host's resolv.conf, and costs a hook at every start.
        "NetworkDisabled": True,
        "HostConfig": {
            "NetworkMode": "none",
            "ReadonlyRootfs": True,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "IpcMode": "private",
            "UsernsMode": "host",  # under userns-remap the worker could not read the outputs
            "Runtime": host.runtime or "",
            "Memory": memory,
            "MemorySwap": memory,
            "OomScoreAdj": 1000,
            "NanoCpus": int(cpus * 1e9),
            "PidsLimit": MAX_PROCESSES,
            "Ulimits": [{"Name": name, "Soft": limit, "Hard": limit} for name, limit in ulimits.items()],
            # What these two hold counts as memory.
            "ShmSize": memory,
            "Tmpfs": {"/tmp": f"rw,exec,nosuid,nodev,mode=1777,size={memory}"},
            "Mounts": [
                _bind(stage.input, "/input"),
                _bind(stage.hosts, "/etc/hosts"),
                _bind(stage.output, "/output") | {"ReadOnly": False},
            ],
            "LogConfig": {"Type": "none"},
            "DeviceRequests": [{"Driver": "nvidia", "DeviceIDs": [gpu], "Capabilities": [["gpu"]]}] if gpu else [],
        },
    }


def _bind(source: Path, target: str) -> dict[str, Any]:
    # Unlike with Binds, the engine refuses a source that it cannot see, and does not make an empty one.
    return {"Type": "bind", "Source": str(source), "Target": target, "ReadOnly": True}


def _gpu(track: TrackSpec, host: Host) -> str | None:
    if not track.gpu:
        return None
    kind, _, number = host.device.partition(":")
    if kind != "cuda":
        raise Unavailable("This track's containers need a GPU. Run them on a worker with `--device cuda:0`.")
    if host.gpu:
        return host.gpu
    # The engine numbers all of the host's GPUs, and this process only those that it may see.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[int(number or 0)].strip() if visible else number or "0"
