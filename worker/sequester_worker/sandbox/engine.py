"""Finds the user's container engine, or starts a private one."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from docker.context import ContextAPI
from docker.errors import DockerException

from sequester.errors import Unavailable
from sequester.storage.locks import is_held, locked, opened, try_lock
from sequester.storage.packing import fingerprint
from sequester_worker.sandbox import keeper
from sequester_worker.sandbox.connection import connect, ping_error

DEFAULT = "unix:///var/run/docker.sock"
SOCKETS = Path("/tmp/sequester-")
START_SECONDS = 90
PROGRAMS = {"dockerd": "docker.io", "setpriv": "util-linux", "unshare": "util-linux"}
ROOTLESS_PROGRAMS = {"rootlesskit": "rootlesskit", "newuidmap": "uidmap"}
WITH_PARENT = ["setpriv", "--pdeathsig=TERM"]
# The links that --copy-up leaves in /run lead to the system engine's folders.
ROOTLESS = ["rootlesskit", "--copy-up=/run", "sh", "-c", 'rm -f /run/docker /run/containerd; exec "$@"', "sh"]
OWN_NETWORK = ["unshare", "--net"]  # so that it cannot touch the bridge or the firewall rules of another engine
NO_NETWORK = ["--bridge=none", "--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"]


@contextmanager
def find_engine(private: Path | None) -> Iterator[str]:
    """Yield the URL of an engine that enforces limits. One that DOCKER_HOST names is never replaced by another."""
    named = os.environ.get("DOCKER_HOST")
    url = named or _context_url()
    reason = ping_error(url)
    with ExitStack() as stack:
        if reason is None:
            connect(url)
        elif named or private is None:
            raise Unavailable(f"Containers cannot run: {reason}. Start Docker, or point DOCKER_HOST at an engine.")
        else:
            try:
                url = stack.enter_context(private_engine(private))
            except Unavailable as error:
                raise Unavailable(f"Containers cannot run: {reason}. {error}") from error
        yield url


@contextmanager
def private_engine(folder: Path) -> Iterator[str]:
    """Yield the URL of an engine with its data in `folder`. Processes that name that folder share it until all end."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = folder.resolve()
    last = False
    try:
        with locked(folder / "users.lock", shared=True) as users:
            try:
                with locked(folder / "start.lock"):
                    url = _running(folder) or _start(folder)
                    _await_answer(url, folder)
                connect(url)
                yield url
            finally:
                last = try_lock(users)
    finally:
        deadline = time.monotonic() + keeper.STOP_SECONDS + 5
        while last and is_held(folder / "keeper.lock") and time.monotonic() < deadline:
            time.sleep(0.02)


def is_private(url: str) -> bool:
    return url.startswith(f"unix://{SOCKETS}")


def _context_url() -> str:
    name = os.environ.get("DOCKER_CONTEXT")
    try:
        context = ContextAPI.get_context(name) if name else ContextAPI.get_current_context()
    except DockerException as error:
        raise Unavailable(f"Docker's current context cannot be read: {error}. Set DOCKER_HOST.") from error
    return str(context.Host) if context and context.Name != "default" else DEFAULT


def _running(folder: Path) -> str | None:
    return (folder / "url").read_text() if is_held(folder / "keeper.lock") else None


def _start(folder: Path) -> str:
    env = os.environ | {"PATH": os.pathsep.join([*os.get_exec_path(), "/usr/local/sbin", "/usr/sbin", "/sbin"])}
    rootless = os.geteuid() != 0
    if sys.platform != "linux":
        raise Unavailable("A private engine needs Linux. Start Docker Desktop.")
    for program, package in (PROGRAMS | (ROOTLESS_PROGRAMS if rootless else {})).items():
        if not shutil.which(program, path=env["PATH"]):
            raise Unavailable(f"A private engine needs {program}. On Debian and Ubuntu: apt-get install {package}")
    # A socket's path holds 108 bytes, which `folder` and TMPDIR may use up.
    sockets = Path(tempfile.mkdtemp(prefix=SOCKETS.name, dir=SOCKETS.parent))
    url = f"unix://{sockets}/docker.sock"
    (folder / "url").write_text(url)
    # dockerd uses the system's containerd if one runs. There it must keep no image, and share no container.
    (folder / "daemon.json").write_text('{"features": {"containerd-snapshotter": false}}')
    namespace = f"sequester-{fingerprint(str(folder))[:16]}"
    dockerd = ["dockerd", f"--host={url}", f"--exec-root={sockets}/run", f"--pidfile={sockets}/pid", *NO_NETWORK]
    dockerd += [f"--data-root={folder}/data", f"--config-file={folder}/daemon.json"]
    dockerd += [f"--containerd-namespace={namespace}", f"--containerd-plugins-namespace={namespace}-plugins"]
    env.setdefault("XDG_RUNTIME_DIR", str(sockets))
    command = [sys.executable, "-Pm", keeper.__name__, str(folder), str(sockets), *WITH_PARENT]
    command += [*(ROOTLESS if rootless else []), *OWN_NETWORK, *dockerd]
    with opened(folder / "keeper.lock") as alive, (folder / "engine.log").open("wb") as log:
        while not try_lock(alive):
            time.sleep(0.02)
        process = subprocess.Popen(
            command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=[alive], start_new_session=True
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return url


def _await_answer(url: str, folder: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while ping_error(url):
        if not is_held(folder / "keeper.lock") or time.monotonic() > deadline:
            log = folder / "engine.log"
            end = "\n".join(log.read_text(errors="replace").splitlines()[-3:])
            raise Unavailable(f"A private engine did not start. The end of {log}:\n{end}")
        time.sleep(0.05)
