from playwright.sync_api import expect

from tests.support.browser import check_page
from tests.support.challenges import OTHER_BOX
from tests.support.pages import press_and_load, reloading

MARKUP = "<img src=x> =1+1 فريق"


def test_an_organizer_corrects_labels_moderates_and_reveals(small, browse):
    small.apply(dataset={"release": "everything"}, phase={"results": "sealed"})
    team, rival = small.team(MARKUP), small.team("Rival")
    entry, _ = small.predict(team, MARKUP), small.predict(rival, box=OTHER_BOX)
    page, home = browse(small.server, small.server.admin.token), f"/organize/{small.slug}"

    small.label(OTHER_BOX)
    page.goto(f"{home}/edit")
    reloading(page, lambda: page.get_by_label("A folder").set_input_files(small.folder / "labels"))
    page.get_by_text("Edit it all as text").click()
    text = page.locator("textarea[name=text]")
    text.fill(text.input_value().replace("current/datasets/photos/labels", "labels"))
    press_and_load(page, "Save the text")
    press_and_load(page, "Check and review")
    expect(page.locator("tbody tr")).to_have_text(["detect/testRival21", f"detect/test{MARKUP}12"])
    check_page(page)
    press_and_load(page, "Apply")

    page.goto(f"{home}/submissions?phase=detect/test")
    row = page.locator("tr", has=page.locator(f"th a[href='/submissions/{entry['id']}']"))
    row.get_by_text("Moderate").click()
    row.get_by_label("Reason").fill(MARKUP)
    check_page(page)
    press_and_load(page, "Disqualify", row)
    expect(row).to_contain_text(f"disqualified this submission: {MARKUP}")
    press_and_load(page, "Undo", row)
    page.get_by_role("link", name="Sanctions").click()
    page.get_by_label("Team", exact=True).fill("Rival")
    page.get_by_label("Reason").fill("They are our own students.")
    press_and_load(page, "Hide")
    for place in ("/submissions/sanctions", "/queue", "/log", ""):
        page.goto(home + place)
        check_page(page)
        assert page.locator("main img").count() == 0

    phase = page.get_by_role("region", name="detect/test")
    phase.get_by_text("Grant quota").click()
    phase.get_by_label("Team").fill("Rival")
    phase.get_by_role("button", name="Grant").click()
    expect(phase.locator(".outcome")).to_contain_text("has 5 submissions")
    phase.get_by_text("Move the deadline").click()
    phase.get_by_label("Closes").fill("2020-01-01T00:00:00Z")
    press_and_load(page, "Move", phase)
    expect(phase.get_by_role("heading")).to_contain_text("closed sealed")
    phase.get_by_text("Reveal the results").click()
    phase.get_by_label("shares images with restore/test").check()
    press_and_load(page, "Reveal", phase)
    assert [row["team"] for row in small.server.client().leaderboard(small.detect)["rows"]] == [MARKUP]
