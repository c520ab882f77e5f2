"""A whole challenge, run and entered from Chromium alone."""

import re
import shutil
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import check_page
from tests.support.challenges import Small, detector, when_hidden
from tests.support.datasets import noise, write
from tests.support.pages import describe, padded, press, press_and_load, reloading, signed_in
from tests.support.people import PASSWORD

MARKUP = "<img src=x onerror=alert(1)>\"' =1+1 فريق"


def test_a_challenge_goes_from_its_files_to_the_reveal_of_its_final(mailing, browse, tmp_path):
    small = Small(mailing, tmp_path)
    organizer, team = signed_in(browse, mailing, mailing.admin.token, "/organize"), browse(mailing)
    expect(organizer.get_by_role("link", name="Organize", exact=True)).to_be_visible()
    set_up(organizer, small)
    register(team, organizer, small)
    expect(team.get_by_role("link", name="Organize", exact=True)).to_have_count(0)
    upload_with_breaks_and_watch(team, small)
    team.get_by_role("link", name="Leaderboard").click()
    find_itself(team)
    enter_the_final(team, small)
    reveal(organizer, small)
    find_itself(team)  # without a reload
    expect(team.locator(".podium dd")).to_have_text([MARKUP])

    team.goto(f"/team/{small.detect}")
    press(team, "Retire")
    expect(team.get_by_text("retired")).to_be_visible()
    assert team.locator("main img").count() == 0


def set_up(page, small):
    check_page(page)
    page.get_by_label("Slug").fill(small.slug)
    press_and_load(page, "Create")
    write(small.folder, {"images/.DS_Store": "litter"})
    reloading(page, lambda: page.get_by_label("A folder").set_input_files(small.folder / "images"))
    labels = shutil.make_archive(small.folder / "étiquettes", "zip", small.folder / "labels")
    reloading(page, lambda: page.get_by_label("Zips").set_input_files(labels))
    secret = write(small.folder / "secret", {f"{name}.png": noise(100 + at) for at, name in enumerate(small.names)})
    reloading(page, lambda: page.get_by_label("A folder").set_input_files(secret))
    expect(page.locator("#files dd")).to_have_text(["12 files"] * 3)

    fill(page, "challenge", title=MARKUP)
    fill(page, "new in datasets", "Add", named="photos", format="voc")
    fill(page, "datasets.photos", images="images", truth="absent")
    fill(page, "new in tracks", "Add", named="detect", protocol="ug2-2019-poor-visibility")
    fill(page, "tracks.detect", memory="256MB", cpus="1.5", metrics="map@0.5, coco-ap", gpu="false")
    fill(page, "new in tracks.detect.phases", "Add", named="test", dataset="photos")
    fill(page, "tracks.detect.phases.test", closes="2090-01-01T23:59:59-12:00", submissions_per_day="7", results="live")
    expect(page.locator("#problems")).to_contain_text("no file or folder 'absent'")
    page.locator("summary", has_text="detect").click()
    check_page(page)
    fill(page, "datasets.photos", truth="étiquettes")
    fill(page, "new in datasets", "Add", named="secret", format="voc")
    fill(page, "datasets.secret", images="secret", truth="étiquettes")
    fill(page, "new in tracks.detect.phases", "Add", named="final", dataset="secret")
    press_and_load(page, "Check and review")
    press_and_load(page, "Apply")

    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    made = small.server.client().get(f"/challenges/{small.slug}")
    track = made["tracks"]["detect"]
    settings = next(each["settings"] for each in made["phases"] if each["name"] == "test")
    assert (track["memory"], track["cpus"], track["metrics"]) == (256_000_000, 1.5, ["map@0.5", "coco-ap"])
    assert (settings["closes"], settings["submissions_per_day"]) == ("2090-01-01T23:59:59-12:00", 7)
    page.get_by_role("link", name="Data", exact=True).click()
    expect(page.locator("figure", has_text="Objects by class").locator("dl").first).to_contain_text("cat 12")
    check_page(page)


def register(page, organizer, small):
    page.goto(f"/c/{small.slug}/team")
    check_page(page)
    page.get_by_role("link", name="Create one").click()
    page.get_by_label("Email").fill("newcomer@example.org")
    page.keyboard.press("Enter")
    expect(page.get_by_text("A link is on its way")).to_be_visible()
    check_page(page)
    page.goto(small.server.inbox.link("newcomer@example.org"))
    page.get_by_label("Your name").fill(MARKUP)
    page.get_by_label("Password").fill(PASSWORD)
    check_page(page)
    press(page, "Create the account")
    page.get_by_label("Team name").fill(MARKUP)
    page.get_by_label("Affiliation").fill(MARKUP)
    check_page(page)
    press(page, "Register")
    expect(page.get_by_text("Waiting for approval")).to_be_visible()

    organizer.goto(f"/organize/{small.slug}/teams")
    expect(organizer.locator("tbody, .card").get_by_text(MARKUP, exact=True)).to_have_count(3)
    check_page(organizer)
    press(organizer, "Approve")
    assert MARKUP in small.server.inbox.take("newcomer@example.org").get_content()


def upload_with_breaks_and_watch(page, small):
    page.get_by_role("link", name="detect / test").click()

    script = when_hidden(detector(), f"echo '<b>hello</b>'; {detector()}")
    archive = padded(Path(small.image(script)), 12)
    network(page, uploadThroughput=3e6)
    page.locator("[type=file]").set_input_files(archive)
    describe(page, MARKUP)
    pause_once_sent(page, 0.2)
    press(page, "Submit")
    expect(page.get_by_role("button", name="Resume")).to_be_focused()
    check_page(page)
    network(page, offline=True)
    press(page, "Resume")
    expect(page.get_by_text("The connection is lost")).to_be_visible()
    pause_once_sent(page, 0.5)
    network(page, uploadThroughput=3e6)
    expect(page.get_by_text("Paused.")).to_be_visible()

    page.reload()
    network(page)
    page.locator("[type=file]").set_input_files(archive)
    describe(page, MARKUP)
    with page.expect_request(lambda request: request.method == "PATCH") as resumed:
        press(page, "Submit")
    assert 0 < int(resumed.value.headers["upload-offset"]) < archive.stat().st_size
    expect(page.locator("#state")).to_contain_text("scored")
    # A slow server may still be writing the piece that was broken off.
    page.errors[:] = [error for error in page.errors if not re.search("INTERNET_DISCONNECTED|409|423", error)]
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_role("cell", name="map@0.5").first).to_be_visible()
    page.get_by_text("Sample run").click()
    expect(page.get_by_label("Log")).to_have_text("<b>hello</b>")
    check_page(page)

    page.get_by_role("link", name="detect / test").click()
    expect(page.locator("#quota dd").first).to_have_text("6")
    check_page(page)


def find_itself(page):
    row = page.locator("tr.own")
    expect(row.locator(".entry")).to_contain_text(MARKUP)
    expect(row.locator("b")).to_have_text(["1", "1.0000", "1.0000"])
    assert page.locator("main img").count() == 0
    check_page(page)


def enter_the_final(page, small):
    page.goto(f"/team/{small.slug}/detect/final")
    page.get_by_label("An image sent before").check()
    describe(page, MARKUP)
    press(page, "Submit")
    expect(page.locator("#state")).to_contain_text("scored")
    expect(page.locator("main")).not_to_contain_text("1.0000")
    page.goto(f"/c/{small.slug}/detect/final")
    expect(page.get_by_text("These results are sealed")).to_be_visible()
    check_page(page)


def reveal(page, small):
    page.goto(f"/organize/{small.slug}")
    final = page.get_by_role("region", name="detect/final")
    final.get_by_text("Reveal the results").click()
    press_and_load(page, "Reveal", final)


def fill(page, name, button="Save", **values):
    form = page.locator(f'form[aria-label="{name}"]')
    if not form.is_visible():
        form.locator("xpath=../summary").click()
    for key, value in values.items():
        field = form.locator(f'[name="{key}"]')
        (field.select_option if field.evaluate("field => field.tagName") == "SELECT" else field.fill)(value)
    press_and_load(page, button, form)


def network(page, **conditions):
    normal = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
    page.devtools = getattr(page, "devtools", None) or page.context.new_cdp_session(page)
    page.devtools.send("Network.enable")
    page.devtools.send("Network.emulateNetworkConditions", normal | conditions)


def pause_once_sent(page, share):
    """From within the page, as the upload could be over by the time that the test has looked and clicked."""
    watch = """(bar, share) => new MutationObserver((_, observer) => {
        if (bar.value < share) return;
        observer.disconnect();
        document.getElementById("pause").click();
    }).observe(bar, { attributes: true })"""
    page.locator("progress").evaluate(watch, share)
