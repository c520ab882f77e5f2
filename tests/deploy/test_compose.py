import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.services import program

ROOT = Path(__file__).parents[2]


@pytest.fixture
def config(tmp_path):
    """The services as Compose resolves them, in a copy that has no .env but the given one."""
    compose = program("docker-compose", "conda-forge package docker-compose")
    for name in ("deploy", "gpu-runner"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)

    def resolve(*files, **settings):
        if settings:
            (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        command = [compose, *(f"--file={file}" for file in files), "config", "--format=json"]
        env = {name: value for name, value in os.environ.items() if not name.startswith(("SEQUESTER_", "COMPOSE_"))}
        env["SEQUESTER_SETTINGS"] = str(tmp_path / ".env")
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        return json.loads(done.stdout)["services"] if done.returncode == 0 else done.stderr

    return resolve


def mounts(service):
    return {volume["target"]: volume["source"] for volume in service.get("volumes", [])}


def test_stack_needs_no_setting_and_exposes_only_the_proxy(config):
    services = config()
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    assert [name for name, service in services.items() if "/var/run/docker.sock" in mounts(service)] == ["heavy"]
    assert "/secrets" not in mounts(services["proxy"]) and list(services["proxy"]["networks"]) == ["front"]
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"migrate", "secrets"}
    variables = [name for service in services.values() for name in service.get("environment", {})]
    assert [name for name in variables if "PASSWORD" in name] == ["POSTGRES_PASSWORD_FILE"]


def test_workers_have_the_hosts_path_and_the_operators_settings(config):
    settings = {"SEQUESTER_DATA": "/srv/data", "SEQUESTER_DOMAIN": "example.org", "SEQUESTER_SMTP_HOST": "mail"}
    services = config("docker-compose.yml", "gpu-runner/compose.yml", **settings)
    remote = config("gpu-runner/remote.yml")
    assert services["api"]["environment"]["SEQUESTER_PUBLIC_URL"] == "https://example.org"
    for worker in (services["heavy"], services["gpu"]):
        assert mounts(worker)[worker["environment"]["SEQUESTER_HOME"]] == "/srv/data"
    for worker in (services["gpu"], remote["gpu"]):
        assert mounts(worker)[home := worker["environment"]["SEQUESTER_HOME"]] == home
        assert worker["environment"]["SEQUESTER_SMTP_HOST"] == "mail"
        assert worker["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"


def test_database_is_shared_only_on_an_address_that_is_named(config):
    files = ("docker-compose.yml", "gpu-runner/share.yml")
    assert "SEQUESTER_PRIVATE_ADDRESS" in config(*files)
    services = config(*files, SEQUESTER_PRIVATE_ADDRESS="10.0.0.1")
    assert [port["host_ip"] for name in ("postgres", "redis") for port in services[name]["ports"]] == ["10.0.0.1"] * 2
