import shutil

from playwright.sync_api import expect

from tests.support.browser import check_page
from tests.support.challenges import OTHER_BOX
from tests.support.datasets import write

MARKUP = "<img src=x> =1+1 فريق"
expect.set_options(timeout=60_000)


def reloading(page, act):
    with page.expect_event("load", timeout=60_000):
        act()


def press(page, scope, name):
    reloading(page, scope.get_by_role("button", name=name, exact=True).click)


def fill(page, name, button="Save", **values):
    form = page.locator(f'form[aria-label="{name}"]')
    if not form.is_visible():
        form.locator("xpath=../summary").click()
    for key, value in values.items():
        field = form.locator(f'[name="{key}"]')
        (field.select_option if field.evaluate("field => field.tagName") == "SELECT" else field.fill)(value)
    press(page, form, button)


def test_an_organizer_builds_a_challenge_from_files_with_forms(small, browse):
    page = browse(small.server, small.server.admin.token)
    page.goto("/organize")
    check_page(page)
    page.get_by_label("Slug").fill(small.slug)
    press(page, page, "Create")
    write(small.folder, {"images/.DS_Store": "litter"})
    reloading(page, lambda: page.get_by_label("A folder").set_input_files(small.folder / "images"))
    labels = shutil.make_archive(small.folder / "étiquettes", "zip", small.folder / "labels")
    reloading(page, lambda: page.get_by_label("Zips").set_input_files(labels))
    expect(page.locator("#files dd")).to_have_text(["12 files", "12 files"])

    fill(page, "challenge", title=MARKUP)
    fill(page, "new in datasets", "Add", named="photos", format="voc")
    fill(page, "datasets.photos", images="images", truth="absent")
    fill(page, "new in tracks", "Add", named="detect", protocol="ug2-2019-poor-visibility")
    fill(page, "tracks.detect", memory="256MB", cpus="1.5", metrics="map@0.5, coco-ap", gpu="false")
    fill(page, "new in tracks.detect.phases", "Add", named="test", dataset="photos")
    fill(page, "tracks.detect.phases.test", closes="2090-01-01T23:59:59-12:00", submissions_per_day="7")
    expect(page.locator("#problems")).to_contain_text("no file or folder 'absent'")
    page.locator("summary", has_text="detect").click()
    check_page(page)
    fill(page, "datasets.photos", truth="étiquettes")
    press(page, page, "Check and review")
    press(page, page, "Apply")

    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    made = small.server.client().get(f"/challenges/{small.slug}")
    track, settings = made["tracks"]["detect"], made["phases"][0]["settings"]
    assert (track["memory"], track["cpus"], track["metrics"]) == (256_000_000, 1.5, ["map@0.5", "coco-ap"])
    assert (settings["closes"], settings["submissions_per_day"]) == ("2090-01-01T23:59:59-12:00", 7)
    page.get_by_role("link", name="Data", exact=True).click()
    expect(page.locator("figure", has_text="Objects by class").locator("dl")).to_contain_text("cat 12")
    check_page(page)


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
    press(page, page, "Save the text")
    press(page, page, "Check and review")
    expect(page.locator("tbody tr")).to_have_text(["detect/testRival21", f"detect/test{MARKUP}12"])
    check_page(page)
    press(page, page, "Apply")

    page.goto(f"{home}/submissions?phase=detect/test")
    row = page.locator(f"#submission-{entry['id']}")
    row.get_by_text("Moderate").click()
    row.get_by_label("Reason").fill(MARKUP)
    check_page(page)
    press(page, row, "Disqualify")
    expect(row).to_contain_text(f"disqualified this submission: {MARKUP}")
    press(page, row, "Undo")
    page.get_by_role("link", name="Sanctions").click()
    page.get_by_label("Team", exact=True).fill("Rival")
    page.get_by_label("Reason").fill("They are our own students.")
    press(page, page, "Hide")
    for place in ("/submissions/sanctions", "/queue", "/log", ""):
        page.goto(home + place)
        check_page(page)
        assert page.locator("main img").count() == 0

    phase = page.get_by_role("region", name="detect/test")
    phase.get_by_text("Grant quota").click()
    phase.get_by_label("Team").fill("Rival")
    phase.get_by_role("button", name="Grant").click()
    expect(phase.locator("output")).to_contain_text("has 5 submissions")
    phase.get_by_text("Move the deadline").click()
    phase.get_by_label("Closes").fill("2020-01-01T00:00:00Z")
    press(page, phase, "Move")
    expect(phase.get_by_role("heading")).to_contain_text("closed sealed")
    phase.get_by_text("Reveal the results").click()
    phase.get_by_label("shares images with restore/test").check()
    press(page, phase, "Reveal")
    assert [row["team"] for row in small.server.client().leaderboard(small.detect)["rows"]] == [MARKUP]
