import json

from tests.support.servers import Server, eventually
from tests.support.services import free_port


def examine(server, *arguments):
    done = server.run("doctor", "--json", *arguments)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    return {check["name"]: check["detail"] for check in report["checks"] if not check["ok"]}, report


def test_working_installation_passes(either):
    failed, report = examine(either)
    assert not failed
    names = [check["name"] for check in report["checks"]]
    assert names == ["sandbox", "database", "broker", "store", "disk", "mail", "gpu"]
    eventually(lambda: not examine(either, "--only", "worker")[0])


def test_every_check_can_fail_and_none_shows_a_password(tmp_path, s3):
    port = free_port()
    settings = s3.create_store() | {
        "store_secret_key": "hunter2",
        "database_url": f"postgresql://sequester:hunter2@127.0.0.1:{port}/sequester",
        "broker_url": f"redis://:hunter2@127.0.0.1:{port}",
        "smtp_host": "127.0.0.1",
        "smtp_port": port,
        "disk_reserve": "1PB",
    }
    failed, report = examine(Server(tmp_path, f"unix://{tmp_path}/none", **settings), "--device", "cuda:99")
    advice = {
        "sandbox": "DOCKER_HOST",
        "database": "SEQUESTER_DATABASE_URL",
        "broker": "SEQUESTER_BROKER_URL",
        "store": "refuses this server",
        "disk": "Free some space",
        "mail": "SEQUESTER_SMTP_",
        "gpu": "PyTorch sees",
    }
    assert all(advice[name] in failed[name] for name in advice), failed
    assert "hunter2" not in json.dumps(report)


def test_schema_of_another_version_and_a_missing_worker_fail(tmp_path, engine):
    server = Server(tmp_path, engine)
    assert server.run("migrate").returncode == 0
    server.sql("UPDATE alembic_version SET version_num = '9999'")
    failed, _ = examine(server, "--only", "database", "--only", "worker")
    assert "Upgrade Sequester" in failed["database"] and "No worker" in failed["worker"]
    assert "from a later Sequester" in server.run("migrate").stderr
