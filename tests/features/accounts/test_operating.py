"""A new server behind an HTTPS proxy, with low limits."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from sequester.client import Client
from sequester.client.teams import Teams
from sequester.errors import Refusal
from sequester.features.accounts import rates
from tests.support.people import PASSWORD, secret_of
from tests.support.servers import Server

SITE = "https://challenge.example"
RATES = {"password_rate": "2/hour", "sign_in_rate": "5/hour", "sign_up_rate": "3/hour", "recipient_rate": "1/hour"}


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    settings = RATES | {"upload_rate": "2/hour", "invitation_rate": "1/hour", "public_url": SITE + "/"}
    with Server(tmp_path_factory.mktemp("fresh"), "", **settings) as server:
        server.serve("--no-workers")
        yield server


def post(server, path, network, **body):
    """As the proxy would pass it on."""
    greeting = httpx.get(f"{server.url}/api/v1/session")
    cookie = greeting.headers["Set-Cookie"].partition(";")[0]
    headers = {"Cookie": cookie, "X-CSRF-Token": greeting.json()["csrf"], "X-Forwarded-For": network}
    return httpx.post(f"{server.url}/api/v1{path}", json=body, headers=headers)


def test_the_first_start_prints_a_link_that_makes_one_organizer_with_a_secure_cookie(fresh):
    [link] = re.findall(rf"{SITE}/link/\S+", fresh.log)
    form = {"secret": secret_of(link), "name": "First", "password": PASSWORD}
    made = post(fresh, "/links/redeem", "192.0.2.1", email="first@example.org", **form)
    assert made.json()["user"]["may_create_challenges"]
    cookie = made.headers["Set-Cookie"]
    assert cookie.startswith("__Host-")
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(cookie.split("; "))
    assert post(fresh, "/links/redeem", "192.0.2.1", email="second@example.org", **form).status_code == 404


def test_guessing_is_limited_without_locking_the_owner_out(fresh):
    def tries(network, *names):
        answers = [post(fresh, "/session", network, email=f"{name}@example.org", password="x") for name in names]
        assert all(int(answer.headers["Retry-After"]) <= 3600 for answer in answers if answer.status_code == 429)
        return [answer.status_code for answer in answers]

    assert tries("2001:db8::1", "a", "a", "a") == [401, 401, 429]
    assert tries("2001:db8::2", "b", "c", "d") == [401, 401, 429]
    assert tries("192.0.2.2", "a") == [401]


def test_asking_for_links_is_limited_by_recipient_and_by_network(fresh):
    asked = [("/sign-up", "a"), ("/password-reset", "a"), ("/sign-up", "b"), ("/password-reset", "c")]
    answers = [post(fresh, path, "192.0.2.3", email=f"{name}@example.org") for path, name in asked]
    assert [answer.status_code == 429 for answer in answers] == [False, True, False, True]


def test_uploads_are_limited_for_each_team_and_invitations_for_each_account(fresh):
    fresh.admin.post("/challenges", {"slug": "rates"})
    tus = {"Tus-Resumable": "1.0.0", "Upload-Length": "1"}
    for name in ("Owls", "Larks"):
        team = fresh.client(fresh.admin.create_team("rates", name)["token"])
        started = [team.http.post("/challenges/rates/uploads", headers=tus).status_code for _ in range(3)]
        assert started == [201, 201, 429]
    pushed = httpx.post(f"{fresh.url}/v2/rates/model/blobs/uploads/", auth=("team", team.token))
    assert (pushed.status_code, "Retry-After" in pushed.headers) == (429, True)
    assert Teams(team, "rates").invite("a@example.org")["url"].startswith(f"{SITE}/link/")
    assert team.http.post("/challenges/rates/team/invitations", json={"email": "b@example.org"}).status_code == 429


@pytest.mark.parametrize("name", ["sign_in_rate", "team_storage"])
def test_a_malformed_setting_is_named(tmp_path, name):
    done = Server(tmp_path, "", **{name: "plenty"}).run("serve", "--port", "0", "--no-workers")
    assert done.returncode == 1
    assert f"SEQUESTER_{name.upper()}" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_client_that_is_sent_to_https_names_that_address():
    client = Client("http://challenge.example")
    moved = httpx.Response(308, headers={"Location": f"{SITE}/api/v1/me"}, request=httpx.Request("GET", client.url))
    with pytest.raises(Refusal, match=f"redirects to {SITE}/\\."):
        client.checked(moved)


def test_a_limit_holds_when_requests_meet():
    def passes(attempt):
        with suppress(rates.TooOften):
            rates.spend("recipient", f"{attempt // 20}@example.org")
            return True
        return False

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert sum(pool.map(passes, range(20_000))) == 10_000
    finally:
        sys.setswitchinterval(usual)
