import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from PIL import Image

from sequester.errors import Refusal
from sequester.tasks.charts import drawing
from tests.support.challenges import COPY, values
from tests.support.datasets import write
from tests.support.studies import HEIGHT, WIDTH, Inspection, halves, scene


@pytest.fixture(scope="module")
def closed(server, tmp_path_factory):
    """Four items, and two algorithms of which one doubles their size."""
    return Inspection(server, tmp_path_factory.mktemp("study"), 4, ("equalize", "bicubic")).close_phase()


@pytest.fixture
def opened(closed):
    yield lambda **design: closed.open_study(**{"checks_per_sitting": 2, "ratings_per_pair": 2} | design)
    closed.server.admin.post(f"{closed.study}/close")


def counted(inspection):
    return [row for row in inspection.export() if row["counted"] == "True"]


def test_simulated_raters_find_the_true_order_and_the_careless_fifth_is_screened_out(server, tmp_path):
    inspection = Inspection(server, tmp_path, 10, ("equalize", "gamma", "deblock+denoise"))
    chart, regions = drawing.draw(np.random.default_rng(0))
    table = "\n".join(["image x1 y1 x2 y2 shows", *(" ".join(map(str, ("chart", *each))) for each in regions)])
    write(tmp_path, {"images/chart.png": chart.astype(np.uint8), "regions.txt": table})
    inspection.apply(dataset={"charts": "regions.txt"})
    copied = inspection.enter(inspection.team("Copy"), inspection.phase, COPY)
    assert copied["status"] == "scored"
    assert (values(copied)["rating"], values(copied)["contrast"]) == (None, pytest.approx(0.6, abs=0.01))
    assert not any(row["rank"] for row in server.admin.leaderboard(inspection.phase)["rows"])

    inspection.close_phase().open_study(ratings_per_pair=4)
    careless = {"simulated-1": "one key", "simulated-5": "hasty", "simulated-9": "random"}
    for at in range(15):
        name = f"simulated-{at}"
        assert all(values(row)["rating"] is None for row in server.admin.leaderboard(inspection.phase)["rows"])
        rater = inspection.rater(name, manner=careless.get(name, "careful"), seed=at)
        assert rater.sit()
        while name in careless and rater.sit():  # guessing passes one sitting's checks once in 24 times
            pass
    rows = inspection.rated_board()

    assert {row["rater"] for row in inspection.export("sittings") if row["screened"]} == set(careless)
    assert set(Counter((row["algorithm"], row["item"]) for row in counted(inspection)).values()) == {4}
    assert "chart" not in {row["item"] for row in inspection.export()}
    assert [row["name"] for row in rows][:3] == ["entry", "equalize", "gamma"]
    rating = {row["name"]: next(cell for cell in row["cells"] if cell["metric"] == "rating") for row in rows}
    assert rating["equalize"]["interval"][0] > rating["gamma"]["value"] > 0
    assert rating["deblock+denoise"]["value"] < 0.3
    assert (rows[0]["rank"], rating["entry"]["value"], rating["identity"]["value"]) == (1, 0, 0)
    assert inspection.progress()["agreement"] > 0.7

    inspection.apply(title="Ratings outlast a revision", track={"analysis_metrics": ["contrast"]})
    assert [values(row)["rating"] for row in inspection.rated_board()] == [values(row)["rating"] for row in rows]


def test_pairs_stay_balanced_when_raters_arrive_together_and_walk_away(either, tmp_path):
    inspection = Inspection(either, tmp_path, 4).close_phase().open_study(ratings_per_pair=3, checks_per_sitting=2)
    crowd = [inspection.rater(f"simulated-{at}", seed=at) for at in range(10)]
    with ThreadPoolExecutor(10) as pool:
        seated = [r for r, came in zip(crowd, pool.map(lambda r: r.arrive(), crowd), strict=True) if came.is_success]
        assert len(seated) == 6
        inspection.walk_away(seated[0].answer(3).name)
        list(pool.map(lambda rater: rater.answer(), seated[1:]))
    late = seated[0].http.post(
        f"/sitting/pairs/{seated[0].sitting['waiting'][0]}/answer", json={"answer": 0, "milliseconds": 900}
    )
    assert late.status_code == 409 and "no answer for 30 minutes" in late.text
    for rater in seated + crowd:
        rater.sit()
    assert inspection.rated_board()
    assert list(Counter((row["algorithm"], row["item"]) for row in counted(inspection)).values()) == [3] * 8
    asked = Counter((row["rater"], row["algorithm"], row["item"]) for row in inspection.export() if row["algorithm"])
    assert set(asked.values()) == {1}


def test_nothing_that_a_rater_is_sent_tells_the_sides_or_the_teams_apart(opened):
    inspection = opened(ratings_per_pair=5)
    headers, sizes = set(), set()
    for at in range(9):
        rater = inspection.rater(f"simulated-{at}")
        assert set(rater.arrive().json()) == {"token", "total", "waiting", "code"}
        for response in map(rater.look, rater.sitting["waiting"]):
            headers.add(
                tuple(
                    pair
                    for pair in response.headers.items()
                    if pair[0] not in ("date", "content-length", "x-request-id")
                )
            )
            sizes |= {half.shape for half in halves(response.content)}
        rater.answer()
    assert len(headers) == 1 and "set-cookie" not in dict(*headers) and dict(*headers)["cache-control"] == "no-store"
    assert sizes == {(2 * HEIGHT, 2 * WIDTH, 3)}
    rows = counted(inspection)
    assert {row["output_left"] for row in rows} == {"True", "False"}
    assert set(Counter((row["sitting"], row["item"]) for row in rows).values()) == {1}


def test_the_original_is_on_the_side_that_the_export_says(opened):
    inspection = opened()
    rater = inspection.rater("simulated")
    shown = {number: halves(rater.look(number).content) for number in rater.arrive().json()["waiting"]}
    rater.answer()
    equalized = [row for row in counted(inspection) if row["algorithm"] == "equalize"]
    assert len(equalized) == 2
    for row in equalized:
        original = Image.fromarray(scene(int(row["item"][-2:]))).resize((2 * WIDTH, 2 * HEIGHT))
        assert np.array_equal(shown[int(row["number"])][row["output_left"] == "True"], original)
        assert int(row["rating"]) > 0


def test_a_rater_fetches_only_the_waiting_pairs_of_an_open_sitting(opened):
    inspection = opened()
    rater = inspection.rater("simulated")
    assert rater.look(0).status_code == 422
    assert rater.http.get("/sitting/pairs/0", headers={"X-Sitting": "unknown"}).status_code == 404
    token = rater.arrive().json()["token"]
    rater.answer(1)
    assert [rater.look(number).status_code for number in (0, 1, 6)] == [409, 200, 404]
    assert rater.arrive().json() == {"token": token, "total": 6, "waiting": [1, 2, 3, 4, 5], "code": None}
    inspection.server.admin.post(f"{inspection.study}/close")
    assert rater.look(1).status_code == 409


def test_a_link_is_signed_expires_and_can_be_withdrawn(opened):
    inspection = opened()
    admin, rater = inspection.server.admin, inspection.rater("simulated")
    number, expires, signature = rater.link.split(".")
    assert rater.arrive(link=f"{number}.{int(expires) + 1}.{signature}").status_code == 404
    brief = admin.post(f"{inspection.study}/links", {"hours": 1e-6})["url"].rpartition("/")[2]
    time.sleep(0.01)
    assert "has expired" in rater.arrive(link=brief).text
    assert "has expired" in httpx.get(f"{inspection.server.url}/rate/{brief}").text
    admin.request("DELETE", f"{inspection.study}/links")
    assert rater.arrive().status_code == httpx.get(inspection.url).status_code == 404
    actions = {event["action"] for event in admin.pages(f"/challenges/{inspection.slug}/events")}
    assert {"study.opened", "study.link_made", "study.links_withdrawn"} <= actions


def test_a_prolific_link_needs_both_ids_filled_in(opened, server):
    inspection = opened(completion_code="C1")
    printed = server.run("study", "link", inspection.phase, "--prolific", token=server.admin.token).stdout.strip()
    url, query = printed.split("?")
    assert query == "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    for wrong in (query, "PROLIFIC_PID=P", "SESSION_ID=S"):
        page = httpx.get(f"{url}?{wrong}")
        assert page.status_code == 422 and "Open the study from Prolific" in page.text
    page = httpx.get(f"{url}?PROLIFIC_PID=P&STUDY_ID=T&SESSION_ID=S")
    assert "Return to Prolific" in page.text and "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert "Return to Prolific" not in httpx.get(url).text


def test_a_prolific_session_never_begins_a_second_sitting(opened):
    inspection = opened(completion_code="C1")
    rater = inspection.rater("P1")
    first = rater.arrive(assignment="S1").json()
    assert rater.arrive(assignment="S1").json() == first
    assert "another participant" in inspection.rater("P2").arrive(assignment="S1").text
    assert "another session" in rater.arrive(assignment="S2").text
    rater.answer()
    assert rater.arrive(assignment="S1").json() == first | {"waiting": [], "code": "C1"}
    assert rater.arrive(assignment="S2").json()["token"] != first["token"]
    inspection.walk_away("P1")
    assert "return your submission" in rater.arrive(assignment="S2").text
    assert [row["assignment"] for row in inspection.export("sittings")] == ["S1", "S2"]


def test_a_study_that_closes_early_scores_only_what_all_algorithms_have_alike(opened):
    inspection = opened()
    for at in range(3):
        assert inspection.rater(f"simulated-{at}", seed=at).sit()
    inspection.server.admin.post(f"{inspection.study}/close")
    firsts = {}
    for row in counted(inspection):
        firsts.setdefault(row["algorithm"], {}).setdefault(row["item"], int(row["rating"]))
    board = {row["name"]: values(row)["unweighted-rating"] for row in inspection.rated_board()}
    assert board == {"identity": 0} | {name: np.mean(list(items.values())) for name, items in firsts.items()}


def test_a_study_waits_for_the_close_and_for_the_organizers_consent(server, tmp_path):
    inspection = Inspection(server, tmp_path, 2).apply()
    with pytest.raises(Refusal, match="still takes submissions"):
        inspection.open_study()
    with pytest.raises(Refusal, match="Raters will see 2 test images"):
        server.admin.post(f"{inspection.close_phase().path}/studies", {})
    with pytest.raises(Refusal, match="is open"):
        inspection.open_study().open_study()


def test_the_organizers_routine_from_the_command_line(closed, server):
    def study(*arguments):
        return server.run("study", arguments[0], closed.phase, *arguments[1:], token=server.admin.token)

    design = ("--ratings-per-pair", "3", "--pairs-per-sitting", "2", "--pay", "0.5")
    unconfirmed = study("open", *design)
    assert unconfirmed.returncode == 1
    assert "24 ratings: at least 12 sittings and 3 raters, for 6.00" in unconfirmed.stderr
    assert "0 of 24" in study("open", *design, "--yes").stdout
    assert "needs a completion code" in study("link", "--prolific").stderr
    closed.url = study("link").stdout.strip()
    assert closed.rater("=simulated()").sit()
    assert '"\'=simulated()"' in study("export").stdout
    assert "2 of 24" in study("close").stdout
