import re
from datetime import UTC, datetime

import httpx
import pytest
from playwright.sync_api import expect

from sequester.errors import Refusal
from sequester_web.prose import prose
from tests.support.boards import crowd, crowded
from tests.support.browser import check_page
from tests.support.challenges import COPY
from tests.support.judging import darknet_table

NAMES = ["<img src=x onerror=alert(1)>", "=HYPERLINK(1)", "فريق الرؤية", "视觉 {{7*7}}", "W" * 100]


def test_markdown_keeps_its_form_and_loses_what_could_run_or_load():
    html = prose(
        "# Data\n**bold** [site](https://example.org) <script>alert(1)</script> <a href='javascript:x()' id=main>a</a>"
        "<form data-api='DELETE /x'><p style='color:red' onclick=x() data-live>b</p></form>\n\n![c](https://example.org/c.png)"
    )
    assert "<h2>Data</h2>" in html and "<strong>bold</strong>" in html and 'href="https://example.org"' in html
    assert not re.search("script|form|style|onclick|<img|data-|id=", html)


def test_a_markdown_tables_column_keeps_to_the_right():
    assert '<td>Ground</td>\n<td class="value">12</td>' in prose("| Collection | Videos |\n|---|--:|\n| Ground | 12 |")
    assert "class" not in prose("<p class='value'>a</p><table><tr><td class='badge'>b").replace(' class=""', "")


def test_a_challenges_home_has_its_rules_limits_and_deadline_in_the_readers_zone(small, browse):
    closes = datetime(2100, 3, 1, 12, tzinfo=UTC)
    small.apply(title=NAMES[0], description="See **through** haze.", rules="1. No peeking.", phase={"closes": closes})
    organizer = browse(small.server, small.server.admin.token)
    organizer.goto(f"/organize/{small.slug}/announcements")
    organizer.get_by_label("Title").fill(NAMES[0])
    organizer.get_by_label("Text").fill("New *labels*")
    organizer.get_by_role("button", name="Post").click()
    expect(organizer.get_by_role("button", name="Withdraw")).to_be_visible()
    check_page(organizer)

    page = browse(small.server, timezone_id="Asia/Tokyo", locale="en-GB")
    page.goto("/")
    check_page(page)
    page.locator(f"a[href='/c/{small.slug}']").click()
    expect(page.locator("h1")).to_have_text(NAMES[0])
    expect(page.locator(".phases time").first).to_have_text(re.compile("1 Mar 2100.*21:00"))
    expect(page.locator(".prose strong, .prose li, .prose em")).to_have_text(["through", "No peeking.", "labels"])
    expect(page.locator("ol.classes li")).to_have_text(["cat"])  # the detector's only: an enhancer's are secret
    expect(page.get_by_text("60 min, 256.0 MB of memory").first).to_be_visible()
    check_page(page)

    path = f"/challenges/{small.slug}/announcements"
    with pytest.raises(Refusal, match="Only the organizers"):
        small.team().post(path, {"title": "Mine"})
    organizer.get_by_role("button", name="Withdraw").click()
    expect(organizer.get_by_text("Nothing announced yet")).to_be_visible()
    assert small.server.client().get(path)["items"] == []
    logged = small.server.sql(
        "SELECT action FROM events JOIN challenges ON challenges.id = challenge_id "
        "WHERE slug = :slug AND action LIKE 'announcement.%' ORDER BY events.id",
        slug=small.slug,
    )
    assert [action for (action,) in logged[-2:]] == ["announcement.posted", "announcement.withdrawn"]


def test_a_large_board_is_paged_sorted_searched_and_split_and_keeps_itself_fresh(small, browse):
    team = crowded(small, 260)
    page = browse(small.server)
    page.clock.install()
    page.goto(f"/c/{small.detect}")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(50)
    cells = sorted(row["cells"][1]["value"] for row in team.leaderboard(small.detect)["rows"])
    for order, value in (("descending", cells[-1]), ("ascending", cells[0])):
        page.get_by_role("link", name="map@0.6").press("Enter")
        expect(page.locator(f"[aria-sort={order}]")).to_have_text("map@0.6")
        expect(rows.first.locator(".score b").nth(1)).to_have_text(f"{value:.4f}")
    page.get_by_role("link", name="Next").click()
    expect(rows.first.locator(".score b").nth(1)).to_have_text(f"{cells[50]:.4f}")
    page.get_by_role("link", name="No outside data").click()
    expect(page.get_by_text("Page 1 of 4")).to_be_visible()
    page.get_by_role("searchbox").fill("real")
    page.keyboard.press("Enter")
    expect(rows.locator(".entry")).to_have_text([re.compile("Real")])
    page.wait_for_load_state()
    small.predict(team)
    page.clock.fast_forward(6000)
    expect(rows.locator(".rank b, .score b")).to_have_text(["1"] + ["1.0000"] * 4)


def test_every_view_of_a_judged_board_is_accessible_and_keeps_names_as_text(small, browse):
    yolo = {key: str(value) for key, value in darknet_table(small.folder).items()}
    track = {"protocol": "ug2-2019-detection", "judges": ["one"], "analysis_judges": ["two"], "metrics": ["map@0.15"]}
    small.apply(track=track, judges={"one": yolo, "two": yolo}, tracks={"detect": None})
    team = small.team()
    done = small.enter(team, small.restore, COPY)
    crowd(small, done["id"], [(name, name, name) for name in NAMES], spread=0.2)
    small.enter(team, small.restore, COPY)
    page = browse(small.server)
    page.goto(f"/c/{small.restore}")
    assert set(page.locator(".teams .entry > bdi").all_text_contents()) == {*NAMES, "Team"}
    expect(page.locator("tr", has_text="Team").locator(".alike")).to_have_text("not distinguishable from doing nothing")
    best = team.leaderboard(small.restore)["rows"][0]
    low, high = best["cells"][0]["gain_interval"]
    expect(page.locator(".score.point")).to_contain_text(f"{low:+.4f} to {high:+.4f}")
    expect(page.locator(".podium, a:text-is('Details')")).to_have_count(0)
    assert httpx.get(f"{page.url}?view=classes").status_code == 403

    small.server.admin.reveal(small.restore)
    page.reload()
    expect(page.locator(".podium dd").first).to_have_text(best["team"])
    views = {"Standings": "does not rank", "Gains by judge": "two", "Details": "100.0%", "Over time": "Best one"}
    for view, text in views.items():
        page.get_by_role("link", name=view).click()
        expect(page.locator("[aria-current=page]")).to_have_text(view)
        expect(page.locator("main")).to_contain_text(text)
        check_page(page)
    frame = small.server.admin.get(f"/submissions/{done['id']}/frames/0", judge="two")
    assert {box["label"] for box in frame["detections"]} == {"cat"} and frame["gain"] == 0


def test_the_api_docs_list_every_route_and_the_one_error_shape(server, browse):
    schema = server.client().get("/openapi.json")
    operations = [operation for path in schema["paths"].values() for operation in path.values()]
    shapes = {each["responses"]["default"]["content"]["application/json"]["schema"]["$ref"] for each in operations}
    assert shapes == {"#/components/schemas/Error"} and "ValidationError" not in str(schema)
    refusal = server.client().http.get("/challenges", params={"limit": 0}).json()
    assert list(refusal["error"]) == schema["components"]["schemas"]["Error"]["properties"]["error"]["required"]
    page = browse(server)
    page.goto("/docs")
    expect(page.locator("summary .badge")).to_have_count(len(operations))
    page.get_by_role("link", name="Error").first.click()
    expect(page.locator("#schema-Error dd")).to_be_visible()
    check_page(page)
