"""`sequester verify` against real servers, with faults planted in their records."""

import json

import numpy as np
import pytest

from sequester.client.connection import ServerRefusal
from tests.support.challenges import BOX, COPY, ITEMS, OTHER_BOX, Small, detector
from tests.support.datasets import voc, write
from tests.support.judging import darknet_table
from tests.support.servers import eventually

# Each image gets the right box or a wrong one, with a score that the kernel draws.
FICKLE = (
    "for f in /input/*.png; do n=$(od -An -N3 -tu4 /dev/urandom | tr -d ' '); "
    'echo "cat 0.$n 8 8 30 30" > /output/$(basename $f .png).txt; done'
)


def verified(server, number, **body):
    path = f"/submissions/{number}/verifications"
    order = server.admin.get(f"{path}/{server.admin.post(path, body)['id']}", wait=60)
    while order["status"] == "waiting":
        order = server.admin.get(f"{path}/{order['id']}", wait=60)
    return order["findings"] or order["problem"]


def faults(findings):
    return {cell["metric"]: cell["fault"] for cell in findings["cells"] if cell["fault"]}


@pytest.fixture(scope="module")
def challenge(server, tmp_path_factory):
    made = Small(server, tmp_path_factory.mktemp("verified"))
    made.edit(tracks={"detect": {"analysis_metrics": ["coco-ap"]}})
    return made.apply(dataset={"release": "everything"})


def test_a_tampered_score_is_found_however_small_and_left_as_it_is(small_on_either):
    small = small_on_either.apply(dataset={"release": "everything"})
    server, number = small.server, small.predict(small.team(), names=small.names[:6])["id"]
    assert server.json("verify", number, token=server.admin.token)["agrees"]

    [(cells,)] = server.sql("SELECT CAST(cells AS TEXT) FROM scores WHERE submission_id = :n", n=number)
    cells = json.loads(cells)
    cells[0]["value"] += 0.001
    server.sql("UPDATE scores SET cells = :cells WHERE submission_id = :n", cells=json.dumps(cells), n=number)
    done = server.run("verify", number, token=server.admin.token)
    assert done.returncode == 1
    assert done.stdout.count("does not follow from the stored evidence") == 1
    assert "1 of 4 cells differ" in done.stderr
    assert server.admin.submission(number)["cells"][0]["value"] == 0.501


def test_a_tampered_board_is_found(challenge, server):
    number = challenge.predict(challenge.team("Board"), names=challenge.names[:3])["id"]
    assert {cell["method"] for cell in verified(server, number)["cells"]} == {"plain loop", "pycocotools"}
    for plan, rows in server.sql("SELECT plan_id, rows FROM boards"):
        if f'"submission":{number}}}'.encode() in rows:
            forged = rows.replace(b'"value":0.25', b'"value":0.26', 1)
            server.sql("UPDATE boards SET rows = :rows WHERE plan_id = :plan", rows=forged, plan=plan)
    assert faults(verified(server, number)) == {"map@0.5": "The board shows 0.26."}


def test_a_second_run_names_the_outputs_of_a_container_that_is_not_deterministic(challenge, server):
    team = challenge.team("Runs")
    steady = challenge.enter(team, challenge.restore, COPY)["id"]
    findings = verified(server, steady, rerun=True)
    assert findings["agrees"]
    assert findings["rerun"] == {"failure": None, "items": ITEMS, "identical": True, "differing": []}
    assert {cell["method"] for cell in findings["cells"]} == {"scikit-image"}

    fickle = challenge.enter(team, challenge.detect, FICKLE)["id"]
    findings = verified(server, fickle, rerun=True)
    assert (findings["rerun"]["identical"], findings["rerun"]["differing"]) == (False, challenge.names)
    assert findings["agrees"], "other scores on the same boxes move no cell"


def test_a_second_run_that_scores_otherwise_fails_the_check(challenge, server):
    team = challenge.team("Changes")
    right, wrong = (
        challenge.enter(team, challenge.detect, detector(box), str(box[0]))["id"] for box in (BOX, OTHER_BOX)
    )
    swap = "UPDATE submissions SET image_id = (SELECT image_id FROM submissions WHERE id = :wrong) WHERE id = :right"
    server.sql(swap, right=right, wrong=wrong)
    findings = verified(server, right, rerun=True)
    assert not findings["agrees"]
    assert {(cell["stored"], cell["recomputed"]) for cell in findings["cells"]} == {(1, 0)}
    assert findings["cells"][0]["tolerance"] == pytest.approx(1 / ITEMS)


def test_a_difference_within_the_tolerance_fails_the_check_where_it_changes_a_rank(small, server):
    small.apply(tracks={"restore": None})
    one_false_box = f'{detector()}; echo "cat 0.99 36 10 60 40" >> $(ls /output/* | head -n 1)'
    first, second, third = (
        small.enter(small.team(name), small.detect, script)["id"]
        for name, script in (("First", detector()), ("Second", detector()), ("Third", one_false_box))
    )
    swap = f"UPDATE submissions SET image_id = (SELECT image_id FROM submissions WHERE id = {third}) WHERE id = "
    server.sql(swap + str(second))
    assert verified(server, second, rerun=True)["agrees"], "it would still be ahead of Third, which came later"

    server.sql(swap + str(first))
    done = server.run("verify", first, "--rerun", token=server.admin.token)
    assert done.returncode == 1 and "would change these ranks" in done.stderr
    findings = verified(server, first, rerun=True)
    assert faults(findings) == {}
    assert {each["team"]: each["recomputed"] for each in findings["ranks"]} == {"First": 2, "Second": 1}


def test_poisoned_cached_evidence_is_found(small, server):
    judge = {key: str(value) for key, value in darknet_table(small.folder).items()}
    # A judge of its own, so that its evidence is new, whatever the server has judged before.
    (small.folder / "net.names").write_text(f"cat\n{small.slug}\ncup\n")
    small.tables["judges"] = {"net": judge}
    small.tables["tracks"] = {"restore": small.tables["tracks"]["restore"]}
    write(small.folder, {f"labels/{name}.xml": voc(("cat", 0, 0, 3, 3)) for name in small.names})
    judges, keys = "SELECT DISTINCT judge FROM evidence_cache", "SELECT key FROM evidence"
    known = {*server.sql(judges), *server.sql(keys)}
    small.apply(track={"protocol": "ug2-2019-detection", "judges": ["net"], "metrics": ["map@0.5"]})
    [identity] = server.admin.submissions(small.restore, baselines=True)
    assert verified(server, identity["id"])["agrees"]

    planted = np.array([0, 0, 3 / 64, 3 / 48, 1, 0], "<f4").tobytes()
    for (new,) in set(server.sql(judges)) - known:
        server.sql("UPDATE evidence_cache SET data = :data WHERE judge = :judge", data=planted, judge=new)
    for (new,) in set(server.sql(keys)) - known:
        server.sql("DELETE FROM evidence WHERE key = :key", key=new)
    entry = small.enter(small.team(), small.restore, COPY)
    assert entry["cells"][0]["value"] == 1
    findings = verified(server, entry["id"])
    assert faults(findings) == {"map@0.5": "Evidence made afresh gives another value."}
    assert findings["cells"][0]["from_evidence"] == 1


def test_only_organizers_verify_and_a_file_cannot_be_run(challenge, server):
    team = challenge.team("Curious")
    number = challenge.predict(team)["id"]
    path = f"/submissions/{number}/verifications"
    order = server.admin.post(path, {})
    for client, status in ((team, 403), (challenge.team("Other"), 404), (server.client(), 401)):
        for ask in (lambda c: c.post(path, {}), lambda c: c.get(f"{path}/{order['id']}")):
            with pytest.raises(ServerRefusal) as refusal:
                ask(client)
            assert refusal.value.status == status
    with pytest.raises(ServerRefusal, match="prediction file"):
        server.admin.post(path, {"rerun": True})


def test_a_job_that_keeps_failing_ends_with_a_reason(challenge, server):
    number = challenge.predict(challenge.team("Broken"))["id"]
    server.sql("UPDATE scores SET cells = '[{}]' WHERE submission_id = :n", n=number)
    path = f"/submissions/{number}/verifications"
    order = server.admin.post(path, {})["id"]
    # Once it has failed, it is spared the other attempts and the pauses between them.
    spent = "UPDATE jobs SET attempt = 99, free_at = '2020-01-01 00:00:00' WHERE subject = :subject"
    eventually(
        lambda: server.sql(f"{spent} AND attempt > 0 AND worker IS NULL RETURNING id", subject=f"verifications:{order}")
    )
    assert "cause in the worker's log" in eventually(lambda: server.admin.get(f"{path}/{order}")["problem"])
