import os
import subprocess
import sys

from sequester.infra import broker
from tests.support.servers import eventually, inside
from tests.support.services import Redis

# Each message is one job, which leaves a mark and then lasts until a line is typed.
LISTENER = """
import logging, sys, time
from sequester.infra import broker

def job():
    print("x", end="", flush=True)
    sys.stdin.readline()

logging.basicConfig()
broker.listen(["cpu"], "listener", job)
time.sleep(600)
"""


def test_worker_listens_again_when_redis_was_away_at_the_end_of_a_job(tmp_path):
    marks, log = tmp_path / "marks", tmp_path / "log"
    with Redis() as redis, marks.open("w") as out, log.open("w") as errors:
        env = {"SEQUESTER_BROKER_URL": redis.url, "SEQUESTER_HOME": str(tmp_path)}
        streams = {"stdin": subprocess.PIPE, "stdout": out, "stderr": errors}
        with subprocess.Popen([sys.executable, "-c", LISTENER], env=os.environ | env, **streams) as listener:
            try:
                with inside(env):
                    broker.celery().send_task(broker.WAKE, queue="cpu")
                    eventually(lambda: marks.read_text() == "x")
                    redis.kill()
                    listener.stdin.close()
                    eventually(lambda: "Couldn't ack" in log.read_text())
                redis.start()
                with inside(env):
                    broker.celery().send_task(broker.WAKE, queue="cpu")
                    eventually(lambda: marks.read_text() == "xx", 60)
            finally:
                listener.kill()
