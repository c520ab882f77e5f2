"""`sequester report` against real servers."""

import csv
import hashlib
import io
import json
import re
import subprocess
import zipfile

import pytest

from sequester.client.connection import ServerRefusal
from tests.support.browser import check_page
from tests.support.challenges import COPY, ITEMS, Small
from tests.support.studies import Inspection

AWKWARD = r"=1+$\frac{a$ 100% <b>&_ 北京"
METHOD = "<script>alert(1)</script> \\input{x} and a second\n\nparagraph"


def built(small, **body):
    """The report's view, and its files by name."""
    admin, path = small.server.admin, f"/challenges/{small.slug}/reports"
    report = admin.post(path, body)
    while report["status"] == "waiting":
        report = admin.get(f"{path}/{report['id']}", wait=60)
    if report["problem"]:
        return report, {}
    archive = zipfile.ZipFile(io.BytesIO(admin.request("GET", f"{path}/{report['id']}/download").content))
    return report, {name: archive.read(name) for name in archive.namelist()}


def rows(file):
    return list(csv.DictReader(io.StringIO(file.read_text("utf-8-sig"))))


@pytest.fixture(scope="module")
def ended(server, tmp_path_factory):
    """A revealed challenge, and the folder of its report."""
    small = Small(server, tmp_path_factory.mktemp("ended")).apply(dataset={"release": "everything"})
    team = small.team(AWKWARD)
    upload = team.send_predictions(small.slug, small.predictions())
    body = {"name": "all", "external_data": "@COCO", "description": METHOD, "predictions": upload}
    team.wait(team.post(f"/challenges/{small.slug}/tracks/detect/phases/test/submissions", body)["id"])
    small.predict(small.team("Few"), "three", names=small.names[:3])
    small.predict(small.team("Fewer"), "two", names=small.names[:2])
    small.enter(team, small.restore, COPY, "copy")
    for phase in (small.detect, small.restore):
        server.admin.reveal(phase)
    images = "--images", "restore/test/original03", "--images", "detect/test/original05"
    server.json("report", small.slug, small.folder / "report", *images, token=server.admin.token)
    return small, small.folder / "report"


def test_the_tables_hold_the_boards_values_and_no_formula(ended):
    _, folder = ended
    board = rows(folder / "detect/test/tables/board.csv")
    assert [(row["Rank"], row["Team"], row["map@0.5"]) for row in board] == [
        ("1", f"'{AWKWARD}", "1.0"),
        ("2", "Few", "0.25"),
        ("3", "Fewer", "0.1667"),
    ]
    without = rows(folder / "detect/test/tables/board-without-outside-data.csv")
    assert [(row["Rank"], row["Team"]) for row in without] == [("1", "Few"), ("2", "Fewer")]
    [own, *_] = rows(folder / "detect/test/tables/methods.csv")
    assert (own["Method"], own["Outside data and pretrained models"]) == (METHOD, "'@COCO")
    assert rows(folder / "detect/test/tables/dataset.csv")[0]["Items"] == str(ITEMS)


def test_the_hashes_can_be_checked_without_the_server(ended):
    _, folder = ended
    [opened] = json.loads((folder / "detect/test/commitments.json").read_text())
    assert (
        hashlib.sha256((opened["salt"] + opened["statement"]).encode()).hexdigest()
        in (folder / "report.html").read_text()
    )


def test_the_moves_are_reported_only_with_the_private_part(small):
    small.apply(phase={"private_share": 0.5}, tracks={"detect": None}).enter(small.team(), small.restore, COPY)
    assert "restore/test/tables/moves.csv" not in built(small)[1]
    assert b'"Team",1,1,0' in built(small, confidential=True)[1]["restore/test/tables/moves.csv"]


def test_a_wide_lead_is_significant_and_one_image_is_not(ended):
    _, folder = ended
    neighbours = rows(folder / "detect/test/tables/significance-neighbours.csv")
    assert [(row["Gain in map@0.5"], row["Verdict"]) for row in neighbours] == [
        ("0.75", "significantly better (rough)"),
        ("0.0833", "not significant (rough)"),
    ]
    [copy] = rows(folder / "restore/test/tables/significance-baseline.csv")
    assert (copy["Against"], copy["Verdict"]) == ("Baseline: identity", "not significant (rough)")


def test_the_latex_compiles_and_the_figures_keep_names_as_text(ended, typeset):
    _, folder = ended
    text, log = typeset(folder / "report.tex")
    assert "[U+5317]" in text and "0.1667" in text
    assert "Overfull" not in log
    figure = subprocess.check_output(["pdftotext", folder / "detect/test/figures/curves-1.pdf", "-"], text=True)
    assert r"=1+$\frac{a$ 100%" in figure


def test_the_page_stands_alone(ended, browse):
    small, folder = ended
    page, loaded = browse(small.server), []
    page.on("request", lambda request: loaded.append(request.url))
    page.goto((folder / "report.html").as_uri())
    assert [url for url in loaded if not url.startswith("data:")] == [page.url]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * len(
        list(folder.glob("*/*/figures/*.pdf"))
    )
    assert page.locator("script, td b").count() == 0
    assert AWKWARD in page.inner_text("main") and METHOD.split("\n")[0] in page.inner_text("main")
    check_page(page)


def test_an_earlier_report_is_never_written_over(ended):
    small, folder = ended
    done = small.server.run("report", small.slug, folder, token=small.server.admin.token)
    assert (done.returncode, "is there already" in done.stderr) == (1, True)


def test_only_organizers_reach_reports_and_only_their_own(ended, small):
    other, path = ended[0], f"/challenges/{ended[0].slug}/reports"
    number = other.server.admin.get(path)[-1]["id"]
    routes = ("POST", path), ("GET", path), ("GET", f"{path}/{number}"), ("GET", f"{path}/{number}/download")
    for client, status in ((other.team("Curious"), 403), (other.server.client(), 401)):
        for method, route in routes:
            with pytest.raises(ServerRefusal) as refusal:
                client.request(method, route, json={})
            assert refusal.value.status == status
    with pytest.raises(ServerRefusal, match="has no report"):
        small.apply().server.admin.get(f"/challenges/{small.slug}/reports/{number}/download")


def test_a_report_holds_a_secret_only_once_no_open_phase_needs_it(small_on_either):
    small = small_on_either.apply(phase={"results": "sealed"})
    admin = small.server.admin
    score = str(admin.leaderboard(small.restore)["rows"][0]["cells"][0]["value"]).encode()

    report, files = built(small)
    assert set(files) == {"report.html", "report.tex"} and score not in b"".join(files.values())
    assert "restore/test: Its results are left out, as this phase is sealed." in report["left_out"]

    _, files = built(small, confidential=True)
    assert score in files["report.html"] and b"Not for publication" in files["restore/test/tables/board.tex"]

    admin.reveal(small.restore, anyway=True)
    _, files = built(small)
    assert score in files["report.html"] and b"detect/test is not closed" in files["report.html"]
    assert not [name for name in files if re.search("dataset|classes|curves|significance", name)]
    report, _ = built(small, images=["restore/test"])
    assert (report["status"], "cannot be published" in report["problem"]) == ("failed", True)

    admin.reveal(small.detect)
    report, files = built(small)
    assert report["left_out"] == [] and "restore/test/tables/dataset.csv" in files
    assert not re.search(b"image/jpeg;base64|original0", b"".join(files.values()))


def test_a_rating_track_is_reported_and_verified(server, tmp_path):
    inspection = (
        Inspection(server, tmp_path, items=10, baselines=["gamma"]).close_phase().open_study(checks_per_sitting=2)
    )
    for seed in range(2):
        assert inspection.rater(f"simulated-{seed}", seed=seed).sit()
    server.admin.post(f"{inspection.study}/close")
    [rated] = [row for row in inspection.rated_board() if row["name"] == "gamma"]
    _, files = built(inspection, confidential=True)
    assert f"{rated['cells'][0]['value']:.4f}".lstrip("-") in files["inspect/test/tables/baselines-1.tex"].decode()
    checked = server.json("verify", rated["submission"], token=server.admin.token)["cells"][0]
    assert checked["recomputed"] == pytest.approx(rated["cells"][0]["value"], abs=1e-4)


def test_an_organizer_builds_a_report_on_the_page(small, browse):
    small.apply()
    page = browse(small.server, small.server.admin.token)
    page.goto(f"/organize/{small.slug}/report")
    page.get_by_label("Confidential").check()
    page.get_by_label("Show a few images of restore/test").check()
    page.get_by_role("button", name="Build the report").click()
    link = page.get_by_role("link", name="Download").get_attribute("href", timeout=120_000)
    names = zipfile.ZipFile(io.BytesIO(page.request.get(link).body())).namelist()
    assert sum("example" in name for name in names) == 3
    check_page(page)
