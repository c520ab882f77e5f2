"""Deadline night: every team sends three containers while each part of the server is killed and started again.

    .venv/bin/python -m benchmarks.rush [--teams 82] [--rounds 3]

A calm run goes beside it. It prints the counts of both, and exits with 1 if a promise was broken.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from sequester_worker.sandbox.connection import connect
from sequester_worker.sandbox.engine import private_engine
from sequester_worker.sandbox.removal import remove
from sequester_worker.sandbox.stage import LABEL
from tests.support.challenges import COPY, Small, detector, when_hidden
from tests.support.datasets import voc, write
from tests.support.servers import Server, eventually
from tests.support.services import S3, Postgres, Redis

WORKERS = 3
VICTIMS = ("worker", "API", "Redis", "PostgreSQL")
STALL_SECONDS = 300


@dataclass
class Outcome:
    boards: dict = field(default_factory=dict)
    counts: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)


class Rush:
    def __init__(self, server, postgres, redis, teams):
        self.server, self.services, self.outcome = server, {"PostgreSQL": postgres, "Redis": redis}, Outcome()
        self.api = server.serve("--no-workers")
        self.homes = [server.home / f"worker-{number}" for number in range(WORKERS)]
        self.workers = [server.worker(SEQUESTER_HOME=str(home)) for home in self.homes]
        self.small = small = Small(server, server.home / "challenge")
        labels = {f"labels/{name}.xml": voc(("cat", 8, 8, 18 + 4 * at, 30)) for at, name in enumerate(small.names)}
        write(small.folder, labels)
        small.apply(track={"cpus": 1})
        self.phases = (small.detect, small.restore)
        self.teams = [small.team(f"Team {number:02}") for number in range(teams)]
        # A client waits out a restart only of a server that has answered it before.
        self.quotas = [{phase: team.quota(phase) for phase in self.phases} for team in self.teams]
        self.entries = [self.entry(team, name) for team in range(teams) for name in ("first", "second", "third")]
        self.accepted = []

    def entry(self, team, name):
        """Return the team, phase, name, script and expected failure. Many scores are tied."""
        script, phase, failure = detector((8, 8, 14 + (7 * team + len(name) * 13) % 48, 30)), self.small.detect, None
        if name == "third":
            script, phase = COPY, self.small.restore
        elif name == "second" and team % 8 == 1:
            script, failure = when_hidden("exit 1", script), "crashed"
        return team, phase, name, f"{script} # {team} {name}", failure

    def send_all(self):
        """Upload the images in parallel. Submissions keep their order, which breaks ties on a board."""

        def upload(entry):
            return self.teams[entry[0]].send_image(self.small.slug, self.small.image(entry[3]))

        with ThreadPoolExecutor(4) as pool:
            for (team, phase, name, *_), image in zip(self.entries, pool.map(upload, self.entries), strict=True):
                self.accepted.append(self.teams[team].submit(phase, name=name, external_data="none", image=image)["id"])

    def count(self, rows):
        return self.server.sql(f"SELECT count(*) FROM {rows}")[0][0]

    def run(self, rounds):
        """Send all entries while killing parts. Kills follow the progress, not the time, to hit work on any machine."""
        victims, total = VICTIMS * rounds, 2 * len(self.entries)
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(self.send_all)
            for number, victim in enumerate(victims):
                self.reach(0.8 * total * (number + 0.5) / len(victims), sending)
                self.strike(victim)
            self.reach(total, sending)
        eventually(lambda: not self.count("jobs"))
        self.check_submissions()
        self.check_quotas()
        self.check_left_behind()
        for phase in self.phases:
            rows = self.server.admin.leaderboard(phase)["rows"]
            self.outcome.boards[phase.split("/")[1]] = [row | {"submission": None} for row in rows]
            self.outcome.counts["board rows"] += len(rows)
        return self.outcome

    def reach(self, goal, sending):
        best, since = 0, time.monotonic()
        finished = "submissions WHERE team_id IS NOT NULL AND status IN ('scored', 'failed')"
        while (progress := len(self.accepted) + self.count(finished)) < goal:
            if sending.done():
                sending.result()
            if progress > best:
                best, since = progress, time.monotonic()
            if time.monotonic() - since > STALL_SECONDS:
                raise TimeoutError(f"The rush is stuck. The log ends:\n{self.server.log[-5000:]}")
            time.sleep(0.5)

    def strike(self, victim):
        counts = self.outcome.counts
        counts[f"kills of {victim}"] += 1
        if victim == "worker":
            number = counts["kills of worker"] % WORKERS
            held, deadline = f"jobs WHERE worker LIKE '%-{self.workers[number].pid}-%'", time.monotonic() + 10
            eventually(lambda: self.count(f"{held} AND needs_engine") or time.monotonic() > deadline)
            self.workers[number].kill()
            self.workers[number].wait()
            counts["jobs held by a killed worker"] += self.count(held)
            self.workers[number] = self.server.worker(SEQUESTER_HOME=str(self.homes[number]))
        elif victim == "API":
            self.api.kill()
            self.api.wait()
            self.api = self.server.serve("--no-workers")
        else:
            self.services[victim].kill()
            time.sleep(3)
            self.services[victim].start()

    def expect(self, what, found, wanted):
        if found != wanted:
            self.outcome.faults.append(f"{what}: {found!r}, not {wanted!r}")

    def check_submissions(self):
        rows = self.server.sql("""
            SELECT id, status, failure,
                (SELECT count(*) FROM scores WHERE submission_id = s.id),
                (SELECT count(*) FROM runs WHERE submission_id = s.id AND NOT sample)
            FROM submissions s WHERE team_id IS NOT NULL ORDER BY id""")
        self.expect("the submissions", [row[0] for row in rows], self.accepted)
        for (number, *found), (*_, failure) in zip(rows, self.entries, strict=False):
            self.expect(f"submission {number}", found, ["failed", failure, 0, 1] if failure else ["scored", None, 1, 1])
            self.outcome.counts[found[0]] += 1

    def check_quotas(self):
        for number, team in enumerate(self.teams):
            for phase in self.phases:
                failures = [entry[4] for entry in self.entries if entry[:2] == (number, phase)]
                spent = {"submissions_left": failures.count(None), "failures_left": failures.count("crashed")}
                left = team.quota(phase)
                found = {name: self.quotas[number][phase][name] - left[name] for name in spent}
                self.expect(f"the quota that team {number} spent in {phase}", found, spent)

    def check_left_behind(self):
        containers = connect(self.server.env["DOCKER_HOST"]).api.containers(all=True, filters={"label": LABEL})
        own = [each["Names"] for each in containers if each["Labels"][LABEL].startswith(str(self.server.home))]
        self.expect("containers left", own, [])
        self.expect("run folders left", [folder for home in self.homes for folder in home.glob("work/runs/*")], [])
        self.expect("workers that ended unasked", [each.pid for each in self.workers if each.poll() is not None], [])
        lines = [json.loads(line) for line in self.server.log.splitlines() if line.startswith("{")]
        messages = [line["message"] for line in lines]
        self.outcome.counts["attempts that raised"] = messages.count("A job failed")
        self.outcome.counts["attempts excused"] = sum(each.startswith("A job must wait") for each in messages)
        self.outcome.counts["jobs done at a later attempt"] = sum(
            line["message"] == "Finished a job" and line["attempt"] > 1 for line in lines
        )


def rush(home, engine, s3, *, teams, rounds):
    """Run one rush. With 0 rounds, nothing is killed."""
    with Postgres() as postgres, Redis() as redis:
        places = {"database_url": postgres.create_database(), "broker_url": redis.url, **s3.create_store()}
        with Server(home, engine, lease_seconds=10, log_format="json", **places) as server:
            return Rush(server, postgres, redis, teams).run(rounds)


def compare(folder, engine, s3, *, teams, rounds):
    """Return the outcomes of a run without kills and a run with them."""
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(rush, folder / f"{n}-rounds", engine, s3, teams=teams, rounds=n) for n in (0, rounds)]
    calm, storm = (run.result() for run in runs)
    if storm.boards != calm.boards:
        storm.faults.append("the boards differ from the calm run's")
    return calm, storm


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--teams", type=int, default=82)
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 21), metavar="N", help="kills of each part")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="rush-"))
    print(f"The homes and logs are in {folder}, and stay there if anything goes wrong.", file=sys.stderr)
    with ExitStack() as stack:
        engine, s3 = stack.enter_context(private_engine(folder / "engine")), stack.enter_context(S3())
        calm, storm = compare(folder, engine, s3, teams=options.teams, rounds=options.rounds)
    print("| Count | Calm | Storm |\n|---|---|---|")
    for name in storm.counts:
        print(f"| {name} | {calm.counts[name]} | {storm.counts[name]} |")
    if faults := calm.faults + storm.faults:
        sys.exit("\n".join(faults))
    print("None lost, none scored twice, no quota wrong, nothing left behind, and the same boards.")
    remove(folder)


if __name__ == "__main__":
    main()
