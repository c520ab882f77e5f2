import pytest

from sequester.errors import Refusal
from tests.support.challenges import Small
from tests.support.people import Person
from tests.support.servers import eventually


@pytest.fixture
def two(small, tmp_path):
    return small.apply(wait=False).slug, Small(small.server, tmp_path / "other").apply(wait=False).slug


def test_only_the_mail_tells_whether_an_address_has_an_account(mailing):
    person, stranger = Person(mailing), Person(mailing)
    forged = {"Host": "evil.example", "X-Forwarded-Host": "evil.example"}
    person.http.post("/sign-up", json={"email": person.email}, headers=forged).raise_for_status()
    link = mailing.inbox.link(person.email)
    assert link.startswith(f"{mailing.url}/link/")
    assert person.sign_in().status_code == 401
    assert person.http.get(link).status_code == 200  # as a mail scanner does
    assert [person.redeem(link).status_code for _ in range(2)] == [200, 404]
    for route in ("/sign-up", "/password-reset"):
        known, unknown = (stranger.call("POST", route, email=each.email) for each in (person, stranger))
        assert (known.status_code, known.text) == (unknown.status_code, unknown.text)
        assert mailing.inbox.take(person.email)["Subject"] == "Choose a new password"
    eventually(lambda: not mailing.sql("SELECT link FROM letters WHERE recipient = :to", to=person.email))


def test_a_mailed_invitation_creates_the_account_and_is_shown_to_nobody_else(mailing, tmp_path):
    slug = Small(mailing, tmp_path).apply(wait=False).slug
    owner, guest = Person(mailing), Person(mailing)
    assert owner.handed_link(slug) is None
    owner.redeem(mailing.inbox.link(owner.email))
    owner.in_team(slug, "Сови")
    assert owner.ok("POST", f"/challenges/{slug}/team/invitations", email=guest.email)["url"] is None
    guest.redeem(mailing.inbox.link(guest.email), email="another@example.org")
    members = guest.ok("GET", f"/challenges/{slug}/team")["members"]
    assert [(each["email"], each["verified"]) for each in members] == [(owner.email, True), (guest.email, True)]


def test_a_link_that_mail_cannot_deliver_goes_to_the_organizers(mailing, tmp_path):
    slug, person = Small(mailing, tmp_path).apply(wait=False).slug, Person(mailing, "nobody@example.org")
    person.ok("POST", "/sign-up", email=person.email, challenge=slug)
    [link] = eventually(lambda: list(mailing.admin.pages(f"/challenges/{slug}/links")))
    assert not mailing.sql("SELECT id FROM jobs WHERE kind = 'mail' AND attempt > 1")
    assert link["url"] not in mailing.log
    assert person.redeem(link["url"]).is_success


@pytest.mark.parametrize("address", ["", "ada", "a@b.org\nBcc: c@d.org", "a@b.org,c@d.org", "<a@b.org>", "a\0@b.org"])
def test_what_is_not_one_address_is_refused(mailing, address):
    assert "not an e-mail address" in Person(mailing).call("POST", "/sign-up", email=address).text


def test_a_reset_locks_out_whoever_had_the_account(small_on_either):
    slug = small_on_either.apply(wait=False).slug
    squatter = Person(small_on_either.server).signed_up(slug)
    client, spare = squatter.client(), squatter.handed_link(slug)
    owner = Person(squatter.server, squatter.email)
    assert owner.redeem(owner.handed_link(slug, "/password-reset"), "the owner's password").is_success
    assert squatter.user is None
    assert (squatter.sign_in().status_code, squatter.redeem(spare).status_code) == (401, 404)
    with pytest.raises(Refusal, match="does not know"):
        client.get("/me")


def test_an_expired_link_is_dead(small):
    link = (person := Person(small.server)).handed_link(small.apply(wait=False).slug)
    small.server.sql("UPDATE links SET expires_at = created_at WHERE email = :email", email=person.email)
    assert "expired" in person.redeem(link).text


def test_organizers_get_no_reset_link_to_rights_elsewhere(server, two):
    here, there = two
    person = Person(server).signed_up(here)
    assert person.handed_link(there, "/password-reset") is None
    kept = person.in_team(here).handed_link(here, "/password-reset")
    assert kept
    person.register(there)
    assert [person.handed_link(slug, "/password-reset") for slug in two] == [None, None]
    assert Person(server).redeem(kept).status_code == 403
    assert Person(server, "organizer@example.org").handed_link(here) is None

    from_host = server.run("admin", "reset", person.email).stdout.strip()
    assert person.redeem(from_host, "a password from the host").is_success


def test_claiming_an_address_gains_none_of_the_rights_given_to_it(server, two):
    here, there = two
    squatter = Person(server).signed_up(here)
    invitation = server.admin.post(f"/challenges/{there}/organizers/invitations", {"email": squatter.email})
    assert squatter.call("GET", f"/challenges/{there}/teams").status_code == 403
    assert Person(server).redeem(invitation["url"]).status_code == 409
    assert server.new_admin(squatter.email).get("/me")["may_create_challenges"]
    assert squatter.user is None
    assert squatter.sign_in().status_code == 401


def test_a_team_cannot_claim_an_address_through_an_invitation_that_it_was_handed(small):
    owner = Person(small.server).signed_up(small.apply(wait=False).slug).in_team(small.slug)
    link = owner.ok("POST", f"/challenges/{small.slug}/team/invitations", email="famous@example.org")["url"]
    assert Person(small.server).redeem(link).status_code == 409
