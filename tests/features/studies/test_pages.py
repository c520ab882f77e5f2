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


@pytest.fixture(scope="module")
def closed(tmp_path_factory, engine):
    with Server(tmp_path_factory.mktemp("rated"), engine) as server:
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


def test_a_prolific_session_has_one_sitting_and_returns_to_prolific_with_the_code(closed, browse, request):
    def visit():
        page.goto(f"{url}&completion_url=https://elsewhere.invalid&cc=OTHER")
        assert "C1&x" not in page.content().replace("&amp;", "&")
        page.get_by_label("I agree").check()
        practise(page)
        page.get_by_role("button", name="Begin", exact=True).click()

    def intercept(route):
        left_for.append((route.request.url, route.request.headers.get("referer")))
        route.fulfill(content_type="text/html", body='<link rel="icon" href="data:,"><p>Intercepted</p>')

    server, left_for = closed.server, []
    closed.open_study(checks_per_sitting=2, completion_code="C1&x")
    request.addfinalizer(lambda: server.admin.post(f"{closed.study}/close"))
    organizer = browse(server, server.admin.token)
    organizer.goto(f"/organize/{closed.slug}/studies/{closed.id}")
    organizer.get_by_role("button", name="Make a link").click()
    expect(link := organizer.get_by_label("The study URL for Prolific")).to_be_visible()
    check_page(organizer)
    url = link.input_value()
    for name, value in {"PROLIFIC_PID": "P1", "STUDY_ID": "T1", "SESSION_ID": "S1"}.items():
        url = url.replace("{{%" + name + "%}}", value)

    # With the test's own server as the proxy, not even a speculative connection leaves this machine.
    page = browse(server, proxy={"server": server.url, "bypass": "127.0.0.1,localhost"})
    page.route(lambda address: not address.startswith(server.url), intercept)
    visit()
    for number in range(1, 5):
        painted(page, f"Pair {number} of 4")
        with page.expect_response("**/answer"):
            page.keyboard.press("3")
        page.reload()
    expect(page.locator("#code")).to_have_text("C1&x")
    check_page(page)
    page.get_by_role("link", name="Return to Prolific").click()
    expect(page.get_by_text("Intercepted")).to_be_visible()
    visit()
    page.get_by_role("link", name="Return to Prolific").click()
    expect(page.get_by_text("Intercepted")).to_be_visible()

    assert left_for == [("https://app.prolific.com/submissions/complete?cc=C1%26x", None)] * 2
    [sitting] = closed.export("sittings")
    assert (sitting["rater"], sitting["assignment"], sitting["code"]) == ("P1", "S1", "C1&x")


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
