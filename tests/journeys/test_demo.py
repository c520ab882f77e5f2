import json
import os
import subprocess

from tests.support.judging import on_the_hub
from tests.support.servers import SEQUESTER


def demo(engine):
    on_the_hub("facebook/detr-resnet-50")
    env = os.environ | {"DOCKER_HOST": engine}
    done = subprocess.run([*SEQUESTER, "demo", "--json"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["rows"], done.stderr


def test_enhancement_matters_on_the_demos_board(engine):
    rows, _ = demo(engine)
    assert [row["rank"] for row in rows if row["team"]] == [1, 2, 3]
    assert all(cell["gain"] > 0.2 for cell in rows[0]["cells"])


def test_with_no_engine_the_demo_says_so_and_ranks_the_baselines(tmp_path):
    rows, said = demo(f"unix://{tmp_path}/absent.sock")
    assert "Containers cannot run" in said and "built-in baselines only" in said
    assert {row["name"] for row in rows} == {"identity", "dehaze", "lime"}
