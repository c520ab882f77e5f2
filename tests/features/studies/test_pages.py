import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_page
from tests.support.servers import Server
from tests.support.studies import Inspection

# Notes, on the page's own clock, when both canvases first hold an image and when a key goes down.
WATCH = """
const filled = (canvas) => canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data[3];
window.delays = [];
let shown;
(function watch() {
  const canvases = [...document.querySelectorAll("canvas")];
  shown = canvases.length && canvases.every(filled) ? (shown ?? performance.now()) : undefined;
  requestAnimationFrame(watch);
})();
addEventListener("keydown", (event) => delays.push(event.timeStamp - shown), true);
"""
HIDE = """(hidden) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
# Feedback is gone within a second.
KEEP_SAID = """(it) => {
  it.said = "";
  new MutationObserver(() => (it.said += it.textContent)).observe(it, { childList: true });
}"""
CANVASES = "[...document.querySelectorAll('canvas')].map((canvas) => canvas.toDataURL())"


class StandIn(BaseHTTPRequestHandler):
    """Does what Mechanical Turk's documentation says: frames the question's URL, and takes its form."""

    def do_GET(self):
        self.reply(f'<link rel="icon" href="data:,"><iframe src="{self.server.framed}" width="1200" height="800">')

    def do_POST(self):
        self.server.posted = self.path, parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.reply("<p>Submitted</p>")

    def reply(self, html):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(html.encode())


@pytest.fixture(scope="module")
def turk():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as stand_in:
        threading.Thread(target=stand_in.serve_forever, daemon=True).start()
        stand_in.url = f"http://localhost:{stand_in.server_port}"
        yield stand_in
        stand_in.shutdown()


@pytest.fixture(scope="module")
def closed(tmp_path_factory, engine, turk):
    with Server(tmp_path_factory.mktemp("rated"), engine, turk_stand_in=turk.url) as server:
        server.serve()
        yield Inspection(server, tmp_path_factory.mktemp("study"), 2).close_phase()


@pytest.fixture
def opened(closed):
    yield closed.open_study(checks_per_sitting=2)
    closed.server.admin.post(f"{closed.study}/close")


def painted(page, progress):
    page.get_by_text(progress).wait_for()
    page.locator("#scale button:enabled").first.wait_for()


def practise(page, while_the_same=lambda: None):
    feedback = page.locator("#feedback")
    feedback.evaluate(KEEP_SAID)
    page.get_by_role("button", name="Begin the practice").click()
    for number, label in enumerate(("Left, by far", "Right, a little", "No difference"), 1):
        painted(page, f"Practice {number} of 3")
        if number == 3:
            while_the_same()
        page.get_by_role("button", name=label).click()
    page.get_by_text("That was the practice").wait_for()
    assert feedback.evaluate("it => it.said").count("Yes.") == 3


def test_a_sitting_is_timed_survives_a_reload_and_asks_a_hidden_pair_again(opened, browse):
    def both_sides_zoom_and_move_together():
        before = page.evaluate(CANVASES)
        page.locator("canvas").first.hover(position={"x": 100, "y": 200})
        page.mouse.wheel(0, -100)
        page.keyboard.press("+")
        page.keyboard.press("ArrowRight")
        left, right = page.evaluate(CANVASES)
        assert left == right != before[0]
        check_page(page)

    page = browse(opened.server)
    page.goto(f"{opened.url}?rater=panel-7")
    check_page(page)
    page.get_by_label("I agree").check()
    practise(page, both_sides_zoom_and_move_together)
    page.get_by_role("button", name="Begin", exact=True).click()

    painted(page, "Pair 1 of 4")
    with page.expect_response("**/pairs/0/defer"):
        page.evaluate(HIDE, True)
    page.evaluate(HIDE, False)
    painted(page, "Pair 1 of 4")
    with page.expect_response("**/pairs/1/answer"):
        page.get_by_role("button", name="No difference").click()

    page.route("**/pairs/?", lambda route: (page.wait_for_timeout(300), route.continue_()))  # loading is not timed
    page.add_init_script(WATCH)
    page.reload()
    asked = []
    for number, delay in ((2, 400), (3, 900), (4, 600)):
        painted(page, f"Pair {number} of 4")
        page.wait_for_timeout(delay)
        with page.expect_response("**/answer") as answered:
            page.keyboard.press("5")
        asked.append(int(answered.value.url.split("/")[-2]))
    expect(page.locator("#code")).to_have_text(opened.export("sittings")[0]["code"])

    rows = {int(row["number"]): row for row in opened.export()}
    delays = page.evaluate("delays")
    assert all(delay >= least for delay, least in zip(delays, (400, 900, 600), strict=True))
    assert [int(rows[number]["milliseconds"]) for number in asked] == pytest.approx(delays, abs=50)
    assert asked.index(0) > asked.index(3)
    assert all(rows[n]["rating"] == ("-2" if rows[n]["output_left"] == "True" else "2") for n in asked)
    assert {row["rater"] for row in rows.values()} == {"panel-7"} and page.context.cookies() == []


def test_mechanical_turks_preview_shows_no_test_image_and_an_accepted_hit_is_submitted(opened, browse, turk):
    question = opened.server.admin.post(f"{opened.study}/links", {})["external_question"]
    url = ElementTree.fromstring(question).findtext("{*}ExternalURL")
    page, requested = browse(opened.server), []
    page.on("request", lambda request: requested.append(request.url))
    frame = page.frame_locator("iframe")

    turk.framed = f"{url}?hitId=H&assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE"
    page.goto(turk.url)
    practise(frame)
    expect(frame.get_by_text("Accept the HIT to rate")).to_be_visible()
    assert not any("/rating/sitting" in each for each in requested) and opened.export("sittings") == []

    turk.framed = f"{url}?{urlencode({'hitId': 'H', 'assignmentId': 'A1', 'workerId': 'W1', 'turkSubmitTo': turk.url})}"
    page.goto(turk.url)
    frame.get_by_label("I agree").check()
    practise(frame)
    frame.get_by_role("button", name="Begin", exact=True).click()
    for number in range(1, 5):
        painted(frame, f"Pair {number} of 4")
        page.keyboard.press("3")
    frame.get_by_role("button", name="Submit the HIT").click()
    expect(frame.get_by_text("Submitted")).to_be_visible()
    [sitting] = opened.export("sittings")
    assert turk.posted == ("/mturk/externalSubmit", {"assignmentId": ["A1"], "code": [sitting["code"]]})
    assert (sitting["rater"], sitting["assignment"]) == ("W1", "A1")
    assert opened.rater("W1").arrive(assignment="A1").json()["code"] == sitting["code"]


def test_the_organizer_costs_opens_follows_and_closes_a_study(closed, browse):
    page = browse(closed.server, closed.server.admin.token)
    page.goto(f"/organize/{closed.slug}/studies")
    page.get_by_label("Pay for a sitting").fill("1.25")
    page.get_by_role("button", name="Count sittings and cost").click()
    expect(page.locator("[data-shows=cost]")).to_have_text("25")
    expect(page.get_by_text("Raters will see 2 test images")).to_be_visible()
    check_page(page)
    page.get_by_role("button", name="Open the study").click()
    page.get_by_role("button", name="Make a link").click()
    expect(link := page.locator("[data-shows=url]")).to_be_visible()
    closed.url = link.input_value()
    for at, manner in enumerate(("careful", "careful", "careful", "hasty")):
        assert closed.rater(f"<b>simulated-{at}", manner=manner, seed=at).sit()
    page.reload()
    for text in ("6 of 40 ratings", "answered too quickly", "<b>simulated-3"):
        expect(page.get_by_text(text)).to_be_visible()
    check_page(page)
    page.get_by_role("button", name="Close early").click()
    expect(page.locator("h2 .badge").first).to_have_text("closed")
