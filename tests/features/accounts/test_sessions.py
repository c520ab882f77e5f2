import html
import re

import httpx
import pytest

from sequester.errors import Refusal
from tests.support.people import PASSWORD, Person

TUS = {"Tus-Resumable": "1.0.0", "Upload-Length": "3"}


@pytest.fixture
def person(small):
    return Person(small.server).signed_up(small.apply(wait=False).slug)


def elsewhere(person):
    """The same person in another browser."""
    other = Person(person.server, person.email)
    assert other.sign_in().is_success
    return other


def test_passwords_and_sessions_are_stored_only_as_hashes(person):
    stored = b"".join(file.read_bytes() for file in person.server.home.glob("sequester.db*"))
    assert PASSWORD.encode() not in stored
    assert person.http.cookies["sequester-session"].encode() not in stored
    [(hashed,)] = person.server.sql("SELECT password_hash FROM users WHERE email = :email", email=person.email)
    assert hashed.startswith("$argon2id$")


def test_a_cookie_changes_nothing_without_its_own_csrf_token(small, person):
    person.in_team(small.slug)
    uploads, strangers = f"/challenges/{small.slug}/uploads", Person(small.server).http.get("/session").json()["csrf"]
    for forged in ({}, {"X-CSRF-Token": ""}, {"X-CSRF-Token": strangers}, {"Authorization": "Basic eDp5"}):
        assert person.http.post("/me/tokens", json={"name": "x"}, headers=forged).status_code == 403
        assert person.http.post(uploads, headers=TUS | forged).status_code == 403
        assert person.http.delete("/session", headers=forged).status_code == 403
        login = {"email": person.email, "password": PASSWORD}
        assert Person(small.server).http.post("/session", json=login, headers=forged).status_code == 403
    own = {"X-CSRF-Token": person.http.get("/session").json()["csrf"]}
    assert person.http.post(uploads, headers=TUS | own).status_code == 201


def test_a_wrong_password_and_an_unknown_address_get_the_same_answer(person):
    answers = [each.sign_in("not the password") for each in (person, Person(person.server))]
    assert [answer.status_code for answer in answers] == [401, 401]
    assert answers[0].text == answers[1].text
    assert Person(person.server, f" {person.email.upper()} ").sign_in().is_success


def test_a_new_password_ends_other_sessions_and_open_reset_links(small, person):
    other, link = elsewhere(person), person.handed_link(small.slug, "/password-reset")
    assert person.call("POST", "/me/password", current="wrong", password="another password").status_code == 403
    assert person.call("POST", "/me/password", current=PASSWORD, password="short").status_code == 422
    person.ok("POST", "/me/password", current=PASSWORD, password="un caf\u00e9 cr\u00e8me")
    assert person.user and not other.user
    assert other.redeem(link).status_code == 404
    assert [other.sign_in(each).status_code for each in (PASSWORD, "un cafe\u0301 cre\u0300me")] == [401, 200]


def test_signing_out_ends_the_session_on_the_server(person):
    kept = dict(person.http.cookies)
    person.ok("DELETE", "/session")
    assert httpx.get(f"{person.server.url}/api/v1/me", cookies=kept).status_code == 401


def test_an_expired_session_reads_public_pages_and_is_sent_to_sign_in(small, person):
    url = small.server.url
    assert person.http.get(f"{url}/account").headers["Cache-Control"] == "no-store"
    small.server.sql("UPDATE sessions SET expires_at = created_at WHERE user_id = :id", id=person.user["id"])
    board = f"/api/v1/challenges/{small.slug}/tracks/detect/phases/test/leaderboard"
    for path in ("/", f"/c/{small.slug}", f"/c/{small.detect}", board):
        assert person.http.get(url + path).status_code == 200
    answer = person.http.get(f"{url}/account?a=1")
    assert (answer.status_code, answer.headers["Location"]) == (303, "/sign-in?next=%2Faccount%3Fa%3D1")
    assert person.sign_in().is_success


def test_sign_in_leads_only_to_this_server(person):
    def destinations(wanted):
        page = f"{person.server.url}/sign-in"
        form = re.search(r'/session" data-then="(.*?)"', httpx.get(page, params={"next": wanted}).text)
        return {html.unescape(form[1]), person.http.get(page, params={"next": wanted}).headers["Location"]}

    assert destinations("/c/x?a=1&b=2") == {"/c/x?a=1&b=2"}
    for wanted in (
        "//example.org",
        "/\\example.org",
        "/\t/example.org",
        "https://example.org",
        "javascript:1",
        "show",
    ):
        assert destinations(wanted) == {"/account"}


def test_revoking_a_token_ends_it_and_the_sessions_that_it_opened(person):
    made, browser = person.ok("POST", "/me/tokens", name="Laptop"), Person(person.server)
    browser.ok("POST", "/session/token", token=f" {made['token']}\n")
    assert browser.user == person.user
    assert made["token"] not in person.http.get("/me/tokens").text
    with pytest.raises(Refusal, match="no token"):
        person.server.admin.request("DELETE", f"/me/tokens/{made['id']}")
    person.ok("DELETE", f"/me/tokens/{made['id']}")
    assert browser.user is None
    with pytest.raises(Refusal, match="does not know that token"):
        person.server.client(made["token"]).get("/me")


def test_the_only_way_into_an_account_cannot_be_revoked(small):
    team = small.apply(wait=False).team()
    with pytest.raises(Refusal, match="only way"):
        team.request("DELETE", f"/me/tokens/{next(team.pages('/me/tokens'))['id']}")


@pytest.mark.parametrize("odd", [r"\ud800", r"\u0000", "x" * 2000], ids=["half a character", "null", "long"])
def test_an_odd_secret_is_refused_cleanly(server, odd):
    visitor = Person(server).http
    headers = {"X-CSRF-Token": visitor.get("/session").json()["csrf"], "Content-Type": "application/json"}
    bodies = {
        "/session": f'{{"email": "a@example.org", "password": "{odd}"}}',
        "/session/token": f'{{"token": "{odd}"}}',
        "/links/redeem": f'{{"secret": "{odd}", "password": "{PASSWORD}"}}',
    }
    for path, body in bodies.items():
        assert visitor.post(path, content=body, headers=headers).status_code in (401, 404, 422)
