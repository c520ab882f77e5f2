"""What users stored with format version 1 opens whole. version_1/make.py tells what the installation holds."""

import json
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from sequester.datasets.pinning import source_key
from sequester.spec.judges import AnyJudge
from tests.features.submissions.verification.test_verify import verified
from tests.support.boards import path_of
from tests.support.browser import check_page
from tests.support.challenges import values
from tests.support.people import Person
from tests.support.servers import Server, eventually
from tests.support.studies import Inspection

ARCHIVE = Path(__file__).parent / "version_1/installation.tar.xz"
PATH, REVEALED = "/challenges/first", "first/enhance/past"
BOXES = ["/entry", "/boxes.txt", "txt"]
# The all-black entry had every point here, since the other team's equals the baseline.
POINTS_CORRECTED = ("first/enhance/dry-run", "first/enhance/final")


class Opened(Server):
    """The stored installation under today's code: its home, or its backup restored to a new one."""

    def __init__(self, folder, engine, source="home", **settings):
        with tarfile.open(ARCHIVE) as archive:
            archive.extractall(folder, filter="data")
        super().__init__(folder / ("home" if source == "home" else "restored"), engine, **settings)
        self.files, self.stored = folder / "files", json.loads((folder / "answers.json").read_text())
        self.clients = {name: self.client(token) for name, token in self.stored["tokens"].items()}
        self._admin, self.phases = self.clients["organizer"], list(self.stored["boards"])
        if source == "backup":
            self.json("restore", folder / "backup")

    def start_workers(self):
        self.worker("light"), self.worker("heavy")
        return self.settle()

    def settle(self):
        eventually(lambda: not self.sql("SELECT id FROM jobs"))
        return self

    def rows(self, phase):
        return self.admin.leaderboard(phase)["rows"]

    def rescored(self):
        events = self.admin.pages(f"{PATH}/events", about="phase.rescored")
        return sorted(event["details"]["phase"] for event in events)


@pytest.fixture(scope="module", params=["home", "backup", "backup on PostgreSQL"])
def opened(request, tmp_path_factory, engine, postgres):
    settings = {"database_url": postgres.create_database()} if "PostgreSQL" in request.param else {}
    with Opened(tmp_path_factory.mktemp("opened"), engine, request.param.split()[0], **settings) as server:
        server.serve("--no-workers")
        server.before_workers = {phase: server.rows(phase) for phase in server.phases}
        yield server.start_workers()


@pytest.fixture
def fresh(tmp_path, engine):
    with Opened(tmp_path, engine) as server:
        server.serve("--no-workers")
        yield server.start_workers()


def scores(rows):
    return {(row["submission"], row["name"]): [cell["value"] for cell in row["cells"]] for row in rows}


def ranks(rows):
    return {row["team"]: row["rank"] for row in rows if row["team"]}


def test_accounts_teams_and_what_they_sent_are_the_same(opened):
    stored, admin = opened.stored, opened.admin
    assert {name: client.get("/me") for name, client in opened.clients.items()} == stored["accounts"]
    assert Person(opened, "owl@example.org").sign_in().is_success
    assert {name: list(admin.pages(f"{PATH}/{name}")) for name in stored["lists"]} == stored["lists"]
    assert admin.get(PATH) | {"hardware": []} == stored["challenge"]
    assert opened.clients["pusher"].images("first") == stored["pushed"]
    for phase, submissions in stored["submissions"].items():
        now = {each["id"]: each for each in admin.submissions(phase)}
        finished = [each for each in submissions if each["name"] != "queued"]
        assert [now[each["id"]] for each in finished] == finished


def test_the_study_the_report_and_the_verification_are_still_there(opened):
    study = Inspection(opened, opened.files, items=0)
    study.study = f"{PATH}/studies/1"
    assert study.export() == opened.stored["ratings"] != []
    opened.admin.save(f"{PATH}/reports/1/download", report := opened.home / "report.zip")
    assert zipfile.ZipFile(report).testzip() is None
    [(number,)] = opened.sql("SELECT submission_id FROM verifications WHERE id = 1")
    assert opened.admin.get(f"/submissions/{number}/verifications/1")["findings"]["agrees"]


def test_each_board_stands_whole_until_its_new_one_is_ready(opened):
    assert opened.before_workers == {phase: board["rows"] for phase, board in opened.stored["boards"].items()}


def test_values_and_ranks_are_the_same_but_for_the_corrected_points(opened):
    for boards, client in (("boards", opened.admin), ("public boards", opened.client())):
        for phase, before in opened.stored[boards].items():
            now = client.leaderboard(phase)
            assert scores(row for row in now["rows"] if row["name"] != "queued") == scores(before["rows"])
            corrected = phase in POINTS_CORRECTED and before["rows"]
            assert ranks(now["rows"]) == ({"Owls": 1, "Moles": 2} if corrected else ranks(before["rows"]))
            assert (now["pending"], now["sealed"], now["part"]) == (0, before["sealed"], before["part"])
    assert "queued" in [row["name"] for row in opened.rows("first/classify/test")]


def test_only_unrevealed_boards_are_scored_again_from_stored_evidence_and_that_is_logged(opened):
    assert opened.rescored() == sorted(set(opened.phases) - {REVEALED})
    assert opened.rows(REVEALED) == opened.stored["boards"][REVEALED]["rows"]
    assert opened.admin.get(f"{path_of(REVEALED)}/leaderboard/winners") == opened.stored["winners"]
    assert not opened.sql("SELECT key FROM evidence WHERE libraries IS NOT NULL")
    ran = "SELECT name FROM runs JOIN submissions s ON s.id = submission_id WHERE wrote IS NOT NULL"
    assert opened.sql(ran) == [("queued",)]


def test_commitments_are_the_same_and_still_check_against_the_unchanged_files(opened):
    assert {phase: opened.admin.commitments(phase) for phase in opened.phases} == opened.stored["commitments"]
    check = ("commitments", REVEALED, "--check", opened.files / "challenge.toml")
    done = opened.run(*check, token=opened.admin.token)
    assert done.returncode == 0 and "earlier defaults" in done.stderr, done.stderr
    text = check[-1].read_text()
    (other := opened.files / "other.toml").write_text(text.replace('"darknet"', '"darknet"\nyolo_floor = 0'))
    assert "in: judges." in opened.run(*check[:-1], other, token=opened.admin.token).stderr


def test_stored_judges_and_the_draft_keep_their_meaning(opened):
    draft = opened.admin.get(f"{PATH}/draft")
    tables = tomllib.loads(draft["text"])
    assert (tables["description"], draft["problems"], draft["missed"]) == ("Only in the draft.", [], [])
    for judges in (
        tables["judges"],
        tomllib.loads(opened.admin.request("GET", f"{PATH}/challenge.toml").text)["judges"],
    ):
        assert (judges["yolo"]["yolo_floor"], judges["yolo"]["resize"]) == (0.2, "stretch")
        assert (judges["v8"]["nms_iou"], judges["v8"]["resize"]) == (0.45, "stretch")
    for key, definition, listing in opened.sql(
        "SELECT key, CAST(definition AS TEXT), files FROM sources WHERE kind = 'judges'"
    ):
        files = json.loads((opened.home / "blobs" / listing[:2] / listing).read_bytes())
        assert source_key(TypeAdapter(AnyJudge).validate_json(definition), files) == key
    for row in opened.rows(REVEALED):
        assert verified(opened, row["submission"])["agrees"]


def test_a_stored_dataset_releases_no_stray_file(opened):
    opened.clients["owls"].download("first", "open", target := opened.home / "open.zip")
    assert {Path(name).suffix for name in zipfile.ZipFile(target).namelist()} == {".png", ".xml"}


def test_a_new_entry_is_scored_on_each_board(opened):
    """It is the program that Owls entered, so it must get their values. A closed phase takes it as a baseline."""
    admin, owls = opened.admin, opened.clients["owls"]
    for phase in opened.phases:
        closed = admin.phase(phase)["state"] == "closed"
        sent = (admin if closed else owls).submit(
            phase,
            name="new",
            external_data="none",
            image=opened.stored["image"],
            command=BOXES if "/detect/" in phase else None,
            baseline=closed,
        )
        assert admin.wait(sent["id"])["status"] == "scored"
        rows = {(row["team"], row["name"]): row for row in opened.rows(phase)}
        assert values(rows[sent["team"], "new"]) == values(rows["Owls", "entry"])
    assert opened.rows(REVEALED)[:-1] == opened.stored["boards"][REVEALED]["rows"]


def test_the_dashboard_offers_the_corrections_and_they_leave_a_revealed_board_alone(fresh, browse):
    def interval():
        low, high = fresh.rows("first/restore/test")[0]["cells"][0]["interval"]
        return high - low

    narrow, commitments = interval(), fresh.admin.commitments(REVEALED)
    page = browse(fresh, fresh.admin.token)
    page.goto("/organize/first")
    offered = page.locator("#corrections li").all_inner_texts()
    assert [line.split()[0] for line in offered] == ["judges.yolo", "judges.v8", "datasets.hazy:", "tracks.detect"]
    check_page(page)
    page.get_by_role("button", name="Prepare this revision").click()
    eventually(lambda: fresh.admin.get(f"{PATH}/draft")["ready"])
    revision = fresh.admin.post(f"{PATH}/draft/revision")
    assert "change judges.yolo.yolo_floor from 0.2 to 0.0" in revision["changes"]
    assert "change the number of groups of datasets.hazy from 24 to 12" in revision["changes"]
    fresh.settle().admin.post(f"{PATH}/revisions/{revision['id']}/apply")

    assert fresh.settle().admin.get(f"{PATH}/corrections") == []
    assert interval() > 1.3 * narrow
    assert scores(fresh.rows("first/enhance/final")) != scores(fresh.stored["boards"]["first/enhance/final"]["rows"])
    assert {tuple(fresh.admin.phase(f"first/detect/{name}")["classes"]) for name in ("dry-run", "split")} == {
        ("cup", "traffic light", "cat")
    }
    fresh.json("apply", fresh.files / "challenge.toml", "--yes", token=fresh.admin.token)
    assert fresh.settle().rows(REVEALED) == fresh.stored["boards"][REVEALED]["rows"]
    assert fresh.admin.commitments(REVEALED) == commitments


def test_the_stored_proposal_can_be_applied_and_a_deadline_moved(fresh):
    revision = fresh.admin.get(f"{PATH}/revisions/3")
    assert (revision["status"], revision["pending"]) == ("proposed", 0)
    fresh.admin.post(f"{PATH}/revisions/3/apply")
    assert fresh.settle().admin.leaderboard("first/restore/test")["decimals"] == 3
    fresh.json("deadline", "first/enhance/final", "--closes", "2090-01-01T00:00:00Z", token=fresh.admin.token)
    assert [each["changed"] for each in fresh.admin.commitments("first/enhance/final")] == [[], ["rules"]]
    assert fresh.admin.commitments(REVEALED) == fresh.stored["commitments"][REVEALED]
    assert fresh.settle().rows(REVEALED) == fresh.stored["boards"][REVEALED]["rows"]

    # Only a new ranking can show a sanction, and it is made wholly by today's methods.
    sanction = fresh.admin.post(f"{PATH}/sanctions", {"kind": "disqualified", "reason": "All black.", "team": "Moles"})
    assert [(row["team"], row["points"]) for row in fresh.settle().rows(REVEALED)] == [("Owls", 5), (None, None)]
    assert REVEALED in fresh.rescored()
    fresh.admin.request("DELETE", f"{PATH}/sanctions/{sanction['id']}")
    assert fresh.settle().rows(REVEALED) == fresh.stored["boards"][REVEALED]["rows"]
