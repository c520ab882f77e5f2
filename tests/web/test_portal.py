import hashlib
import io
import zipfile
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import check_page
from tests.support.challenges import COPY, Small, detector, when_hidden
from tests.support.pages import describe, padded, press, press_and_load, signed_in
from tests.support.people import PASSWORD, Person
from tests.support.servers import eventually

MARKUP = "<img src=x onerror=alert(1)>\"'"


def test_a_team_accepts_the_terms_downloads_and_drops_predictions(small, browse):
    team = small.apply(dataset={"release": "everything"}, terms="For research only. <script>1</script>").team()
    page = signed_in(browse, small.server, team.token, f"/c/{small.slug}/team")
    expect(page.get_by_role("link", name="Download photos")).to_have_count(0)
    check_page(page)
    press(page, "I accept the terms")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download photos").click()
    assert any(name.endswith("original00.png") for name in zipfile.ZipFile(download.value.path()).namelist())

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in small.predictions(names=small.names[:6]).iterdir():
            archive.write(file, file.name)
    page.goto(f"/team/{small.detect}")
    page.get_by_label("A prediction file").check()
    dropped = page.evaluate_handle("new DataTransfer()")
    dropped.evaluate("(it, bytes) => it.items.add(new File([new Uint8Array(bytes)], 'ü.zip'))", list(packed.getvalue()))
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    describe(page, "half")
    press(page, "Submit")
    expect(page.get_by_role("cell", name="0.5000").first).to_be_visible()
    expect(page.get_by_role("img", name="Precision against recall for cat")).to_be_visible()
    check_page(page)
    assert page.request.get(page.get_by_role("link", name="See the outputs").get_attribute("href")).ok


def test_an_image_sent_before_runs_a_typed_command_and_can_be_cancelled(small, browse):
    team = small.apply().team()
    ahead = small.send(team, small.restore, "sleep 60", sample_only=True)["id"]
    eventually(lambda: team.submission(ahead)["status"] == "sampling")
    page = signed_in(browse, small.server, team.token, f"/team/{small.restore}")
    page.get_by_label("An image sent before").check()
    describe(page, "slow")
    page.get_by_label("Sample run only").check()
    page.get_by_label("Command").fill("sh -c 'sleep 60")
    press(page, "Submit")
    expect(page.get_by_role("alert")).to_contain_text("never closed")
    page.get_by_label("Command").fill(r"""sh -c 'sleep 60' --x="a \"b\"" c\ d""")
    press(page, "Submit")
    expect(page.locator(".facts code")).to_contain_text(["sh", "-c", "sleep 60", '--x=a "b"', "c d"])
    expect(page.get_by_text("Next in the queue")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("It was cancelled")).to_be_visible()
    page.goto(f"/team/{small.restore}")
    press(page, "Cancel")
    expect(page.get_by_text("It was cancelled")).to_have_count(2)
    assert team.quota(small.restore)["submissions_left"] == 5


def test_without_mail_links_are_passed_on_and_a_member_manages_tokens(small, browse):
    owner = Person(small.server).signed_up(small.apply(wait=False).slug).in_team(small.slug)
    invitation = owner.ok("POST", f"/challenges/{small.slug}/team/invitations", email="guest@example.org")["url"]
    page = browse(small.server)
    page.goto(invitation)
    page.get_by_role("link", name="Create an account").click()
    page.get_by_label("Email").fill("guest@example.org")
    press(page, "Ask for the link")
    expect(page.get_by_text("write to the organizers")).to_be_visible()
    organizer = browse(small.server, small.server.admin.token)
    organizer.goto(f"/organize/{small.slug}/teams")
    page.goto(organizer.get_by_label("Link for guest@example.org").input_value())
    page.get_by_label("Your name").fill("Guest")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Create the account")
    page.wait_for_url("**/team")
    page.goto(invitation)
    press(page, "Accept the invitation")
    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("Name of a new token").fill(MARKUP)
    press(page, "Create a token")
    expect(page.locator("#token-list bdi")).to_have_text(MARKUP)
    assert small.server.client(page.get_by_label("Your new token").input_value()).quota(small.detect)
    check_page(page)
    press(page, "Sign out")
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()


def test_a_sealed_score_and_a_secret_log_are_on_no_page_of_the_team(small):
    team = small.apply(phase={"results": "sealed"}).team()
    number = small.enter(team, small.detect, when_hidden(f"echo sec''ret-pixels; {detector()}", detector()))["id"]

    def pages(client):
        paths = (f"/submissions/{number}", f"/team/{small.detect}")
        return "".join(client.http.get(small.server.url + path).raise_for_status().text for path in paths)

    own, organizers = pages(team), pages(small.server.admin)
    for secret in ("1.0000", "secret-pixels", "by class", "Full run"):
        assert secret in organizers
        assert secret not in own
    assert small.team("Rival").http.get(f"{small.server.url}/submissions/{number}").status_code == 404


def test_a_file_of_several_pieces_arrives_whole(small, browse):
    team = small.apply(wait=False).team()
    archive = padded(Path(small.image(COPY)), 65)
    page = signed_in(browse, small.server, team.token, f"/team/{small.restore}")
    script = """async (field, url) => {
        const { upload } = await import("/static/tus.js");
        return upload(url, field.files[0], { signal: new AbortController().signal, onProgress() {}, onTrouble() {} });
    }"""
    page.locator("[type=file]").set_input_files(archive)
    name = page.locator("[type=file]").evaluate(script, f"/api/v1/challenges/{small.slug}/uploads")
    stored = team.post(f"/challenges/{small.slug}/blobs", {"upload": name})["blobs"]
    assert stored == [hashlib.sha256(archive.read_bytes()).hexdigest()]


def test_a_person_changes_address_and_then_steps_down_as_an_organizer(mailing, browse, tmp_path):
    slug, person, moved = Small(mailing, tmp_path).apply(wait=False).slug, Person(mailing), Person(mailing)
    mailing.admin.post(f"/challenges/{slug}/organizers/invitations", {"email": person.email})
    person.redeem(mailing.inbox.link(person.email))
    page = signed_in(browse, mailing, person.client().token, "/account")
    page.get_by_text("Change your email address").click()
    page.get_by_label("New address").fill(moved.email)
    page.get_by_label("Your password").fill(PASSWORD)
    press(page, "Send a link there")
    expect(page.get_by_text("A link is on its way")).to_be_visible()
    page.goto(mailing.inbox.link(moved.email))
    press_and_load(page, "Change the address")
    page.goto(f"/organize/{slug}/teams")
    press_and_load(page, "Step down", page.locator("li", has_text=moved.email))
    expect(page.get_by_text("None yet")).to_be_visible()
