"""`python -m deploy.rehearse FOLDER`: builds the images on stand-ins, and tests the whole stack.

Run it as root from the repository's root, with debootstrap, dpkg-dev, dockerd, iproute2, Docker Compose, a static
caddy and SeaweedFS. It has its own engine and network namespace. FOLDER needs 30 GB, and keeps the downloads and images
for the next time.
"""

import functools
import json
import os
import shutil
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from deploy import stand_ins
from sequester.client import Client
from sequester_worker.sandbox.connection import ping_error
from tests.support.challenges import COPY, Small, detector, values
from tests.support.servers import eventually
from tests.support.services import S3

PRIVATE = "10.77.0.1"  # stands for the server's address in a VPN
PACKAGES_PORT = 8099
URL = "https://localhost"
UPLOAD = 2 << 30
WITHOUT_GPU = """services:
  gpu:
    command: [worker, --queue, heavy, --device, cpu]
    deploy: !reset null
"""


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def passed(what):
    print(f"ok: {what}", flush=True)


class Stack:
    """A copy of the compose files, so that the repository's own .env plays no part."""

    def __init__(self, folder, images):
        self.folder, self.admin = folder, None
        for name in ("deploy", "gpu-runner"):
            shutil.copytree(stand_ins.ROOT / name, folder / name)
        shutil.copy(stand_ins.ROOT / "docker-compose.yml", folder)
        self.settings = images | {
            "SEQUESTER_DATA": folder / "data",
            "SEQUESTER_BACKUPS": folder / "backups",
            "DOCKER_SOCKET": os.environ["DOCKER_HOST"].removeprefix("unix://"),
        }

    def compose(self, *arguments):
        return run("docker", "compose", "--progress=quiet", *arguments, cwd=self.folder)

    def set(self, **settings):
        self.settings |= settings
        (self.folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in self.settings.items()))

    def up(self, **settings):
        self.set(**settings)
        self.compose("up", "--detach", "--no-build", "--wait", "--wait-timeout=400")

    def client(self, token):
        return Client(URL, token)

    def trust(self, certificate):
        (self.folder / "trusted.pem").write_text(certificate)
        os.environ["SSL_CERT_FILE"] = str(self.folder / "trusted.pem")


def build(images):
    def image(name, file, **arguments):
        options = [f"--build-arg={key}={value}" for key, value in arguments.items()]
        run("docker", "build", "--quiet", f"--tag=localhost/{name}", f"--file={file}", *options, ".")
        passed(f"{file} builds")

    # PyTorch is installed once, in the GPU image, which then stands in for the teams' PyTorch base.
    image("sequester-server", "Dockerfile", BASE=images["PYTHON_IMAGE"], EXTRA="server")
    image("sequester-gpu", "gpu-runner/Dockerfile", BASE=images["PYTHON_IMAGE"])
    font = "from matplotlib.font_manager import findfont; findfont('Droid Sans Fallback', fallback_to_default=False)"
    run("docker", "run", "--rm", "--entrypoint=/opt/sequester/bin/python", "localhost/sequester-gpu", "-c", font)
    recipe = "FROM localhost/sequester-gpu\nENV PATH=/opt/sequester/bin:$PATH\nENTRYPOINT []"
    run("docker", "build", "--quiet", "--tag=localhost/stand-in:pytorch", "-", input=recipe)
    image("team-base", "gpu-runner/team-base.Dockerfile", BASE="localhost/stand-in:pytorch")
    run("docker", "run", "--rm", "--network=none", "localhost/team-base", "python3", "-c", "import cv2, timm, torch")


def first_start(stack):
    stack.up()
    stack.trust(stack.compose("exec", "-T", "proxy", "cat", "/data/caddy/pki/authorities/local/root.crt"))
    published = {
        one.split()[0] for one in stack.compose("ps", "--format={{.Service}} {{.Ports}}").splitlines() if "->" in one
    }
    assert published == {"proxy"}, published
    stack.compose("exec", "-T", "heavy", "sequester", "doctor")
    passed("the stack is healthy, publishes only the proxy, and passes doctor")
    made = stack.compose("exec", "-T", "api", "sequester", "admin", "create", "organizer@example.org", "--json")
    stack.admin = stack.client(json.loads(made)["token"])
    (stack.folder / "challenge").mkdir()
    return Small(stack, stack.folder / "challenge").apply()


def submissions(stack, small):
    token = stack.admin.create_team(small.slug, "Team")["token"]
    team = stack.client(token)
    assert values(small.enter(team, small.detect, detector()))["map@0.5"] == 1
    passed("a container is scored through TLS")

    name = f"localhost/{small.slug}/model:v1"
    run("docker", "tag", run("docker", "load", "--quiet", "--input", small.image(COPY)).split()[-1], name)
    run("docker", "login", "localhost", "--username=team", "--password-stdin", input=token, stderr=subprocess.DEVNULL)
    run("docker", "push", name)
    sent = team.submit(small.restore, name="pushed", external_data="none", image="model:v1")
    assert team.wait(sent["id"])["status"] == "scored"
    passed("an image that docker pushed is scored")

    headers = {"Tus-Resumable": "1.0.0", "Content-Type": "application/offset+octet-stream"}
    place = team.request("POST", f"/challenges/{small.slug}/uploads", headers=headers | {"Upload-Length": str(UPLOAD)})
    body = (bytes(1 << 20) for _ in range(UPLOAD >> 20))
    address = str(place.url.join(place.headers["Location"]))
    answer = team.once("PATCH", address, headers=headers | {"Upload-Offset": "0"}, content=body)
    assert address.startswith(URL) and answer.headers["Upload-Offset"] == str(UPLOAD)
    peaks = {service: peak_memory(stack, service) for service in ("proxy", "api")}
    assert max(peaks.values()) < UPLOAD / 4, peaks
    passed(f"{UPLOAD >> 30} GiB go through in one request; peak MiB: { {k: v >> 20 for k, v in peaks.items()} }")
    return token


def peak_memory(stack, service):
    status = stack.compose("exec", "-T", service, "sh", "-c", "cat /proc/[0-9]*/status 2>/dev/null; true")
    return max(int(line.split()[1]) << 10 for line in status.splitlines() if line.startswith("VmHWM"))


def other_front_ends(stack):
    key, certificate = (stack.folder / "certificates" / name for name in ("privkey.pem", "fullchain.pem"))
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    run("openssl", "req", "-x509", "-nodes", *subject, "-keyout", key, "-out", certificate, stderr=subprocess.DEVNULL)
    stack.up(SEQUESTER_TLS="behind-proxy")
    assert httpx.get("http://localhost/healthz").status_code == 403
    stack.up(SEQUESTER_PROXIES="192.0.2.1 private_ranges")
    assert httpx.get("http://localhost/healthz").is_success
    passed("behind another proxy, only that proxy is answered")
    stack.up(SEQUESTER_TLS="own-certificate", SEQUESTER_PROXIES="")
    assert httpx.get(f"{URL}/healthz", verify=ssl.create_default_context(cafile=certificate)).is_success
    stack.trust(certificate.read_text())
    passed("the operator's own certificate is served")


class ReachableS3(S3):
    """On the private address too, for containers."""

    def command(self):
        return [*super().command(), "-s3.ip.bind=0.0.0.0"]


def move_and_join(stack, small, s3, token):
    board = stack.client(token).leaderboard(small.detect)["rows"]
    stack.compose("exec", "-T", "api", "sequester", "backup", "/backups")
    stack.compose("down", "--volumes")
    shutil.rmtree(stack.folder / "data")
    store = s3.create_store() | {"store_endpoint": f"http://{PRIVATE}:{s3.port}"}
    stack.set(**{f"SEQUESTER_{name.upper()}": value for name, value in store.items()})
    stack.set(COMPOSE_FILE="docker-compose.yml:gpu-runner/share.yml", SEQUESTER_PRIVATE_ADDRESS=PRIVATE)
    stack.compose("run", "--rm", "-T", "api", "restore", "/backups")
    stack.up()
    team = stack.client(token)
    assert board and team.leaderboard(small.detect)["rows"] == board
    passed("a backup is restored to a new stack on S3, with the same board")

    stack.compose("stop", "heavy")
    assert stack.compose("ps", "--all", "--format={{.ExitCode}}", "heavy").strip() == "0", "it was not stopped gently"
    settings, overlay = stack.folder / "gpu.env", stack.folder / "without-gpu.yml"
    settings.write_text(stack.compose("exec", "-T", "api", "sequester-invite"))
    overlay.write_text(WITHOUT_GPU)
    machine = {"SEQUESTER_GPUS": "0", "SEQUESTER_DATA": str(stack.folder / "gpu-data")}
    machine["DOCKER_SOCKET"] = stack.settings["DOCKER_SOCKET"]
    join = functools.partial(
        run, stack.folder / "gpu-runner/join", settings, "--file", overlay, env=os.environ | machine
    )
    try:
        join("up", "--detach", "--no-build", "--wait")
        assert values(small.enter(team, small.detect, detector() + "; true", "joined"))["map@0.5"] == 1
    finally:
        join("down")
    passed("the GPU image joins with the invitation's settings, and scores a container on its CPU")


@contextmanager
def engine(folder):
    """Run a container engine. Unlike Sequester's private engine, it has a network: that of this namespace."""
    (folder / "daemon.json").write_text("{}")
    url = f"unix://{folder}/docker.sock"
    os.environ["DOCKER_HOST"] = url
    places = {"data-root": "engine", "exec-root": "run", "pidfile": "pid", "config-file": "daemon.json"}
    command = ["dockerd", f"--host={url}", *(f"--{option}={folder / name}" for option, name in places.items())]
    with (folder / "engine.log").open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            eventually(lambda: not ping_error(url))
            yield
        finally:
            process.terminate()


def rehearse(folder):
    run("ip", "link", "set", "lo", "up")
    run("ip", "address", "add", f"{PRIVATE}/32", "dev", "lo")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder / "packages")
    SimpleHTTPRequestHandler.log_message = lambda *_: None
    threading.Thread(target=ThreadingHTTPServer((PRIVATE, PACKAGES_PORT), handler).serve_forever, daemon=True).start()
    shutil.rmtree(folder / "stack", ignore_errors=True)
    # So that `docker login` leaves the user's own settings alone.
    plugins = Path(os.environ.get("DOCKER_CONFIG", "~/.docker"), "cli-plugins").expanduser()
    (config := folder / "stack/docker").mkdir(parents=True)
    (config / "config.json").write_text(json.dumps({"cliPluginsExtraDirs": [str(plugins)]}))
    os.environ["DOCKER_CONFIG"] = str(config)
    with engine(folder), ExitStack() as ending:
        build(images := stand_ins.build(folder, PRIVATE, PACKAGES_PORT))
        stack = Stack(folder / "stack", images)
        ending.callback(stack.compose, "down", "--volumes")
        ending.callback(lambda: (folder / "stack.log").write_text(stack.compose("logs")))
        small = first_start(stack)
        token = submissions(stack, small)
        other_front_ends(stack)
        move_and_join(stack, small, ending.enter_context(ReachableS3()), token)


def main(name):
    (folder := Path(name).resolve()).mkdir(parents=True, exist_ok=True)
    stand_ins.download(folder)
    inside = "import pathlib, sys; from deploy.rehearse import rehearse; rehearse(pathlib.Path(sys.argv[1]))"
    os.execvp("unshare", ["unshare", "--net", "--mount", sys.executable, "-c", inside, folder])


if __name__ == "__main__":
    main(*sys.argv[1:])
