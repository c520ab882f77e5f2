"""Every route against every role. A new route fails here until it has a row in `WHO`."""

import re

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from sequester.server.app import create_app
from tests.support.furnished import METRICS_TOKEN, READS, Furnished, turn
from tests.support.people import Person
from tests.support.pushing import BYTES, TUS

ORGANIZER, TEAM = {"organizer"}, {"team"}
PARTICIPANTS = ORGANIZER | TEAM | {"another team"}
SIGNED_IN = PARTICIPANTS | {"stranger", "pending team", "another organizer"}
ANYONE = SIGNED_IN | {"visitor", "rater", "scraper"}  # the last two have a sitting's token, and that of the metrics
SHORT = {"A": "/api/v1", "C": "/api/v1/challenges/{challenge}", "S": "/api/v1/submissions/{submission}"}
SHORT |= {
    "P": SHORT["C"] + "/tracks/{track}/phases/{phase}",
    "V": "/v2/{challenge}/{name}",
    "O": "/organize/{challenge}",
}

# Who passes, and where. A method holds for the paths after it. Whatever a team can own belongs to "team".
WHO = [
    (
        ANYONE,
        """GET /healthz /static / /docs /sign-in /sign-up /password-reset /link/{secret} /rate/{link} /c/{challenge}
        /c/{challenge}/{track}/{phase} A/openapi.json A/session A/challenges A/rating/practice/{number} C
        C/announcements P/commitments P/leaderboard P/leaderboard.csv P/leaderboard/winners P/leaderboard/history
        P/leaderboard/details HEAD A/openapi.json OPTIONS C/uploads DELETE A/session
        POST A/session A/session/token A/sign-up A/password-reset A/links/redeem A/rating/sitting""",
    ),
    (
        SIGNED_IN,
        """GET /account /organize /c/{challenge}/team /v2 /v2/ A/me A/me/tokens A/me/challenges PATCH A/me
        POST A/me/password A/me/email A/me/email/confirm A/me/tokens A/invitations/accept""",
    ),
    (
        {"pending team", "team", "another team"},
        "GET C/team PUT C/team POST C/team/invitations C/team/leave",
    ),
    (
        PARTICIPANTS,
        """GET /team/{challenge}/{track}/{phase} C/terms C/images C/storage C/bases C/bases/{name}
        C/bases/{name}/archive C/datasets/{dataset}/download P/submissions P/quota P/sample
        POST C/terms C/uploads C/blobs C/blobs/missing C/images C/images/missing C/storage/prune P/submissions P/retire
        V/blobs/uploads/ PUT V/manifests/{reference} DELETE C/images/{reference}""",
    ),
    (
        TEAM | ORGANIZER,
        """GET /submissions/{submission} /submissions/{submission}/viewer S S/details S/sample-outputs S/frames
        S/frames/{frame} S/frames/{frame}/{kind} POST S/cancel""",
    ),
    (
        TEAM,
        """GET C/images/{reference} V/blobs/uploads/{upload} V/blobs/{digest} V/manifests/{reference}
        HEAD C/uploads/{upload} V/blobs/{digest} V/manifests/{reference} PUT V/blobs/uploads/{upload}
        POST C/uploads/{upload} PATCH C/uploads/{upload} V/blobs/uploads/{upload}
        DELETE C/uploads/{upload} V/blobs/uploads/{upload} A/me/tokens/{token} C/team/invitations/{invitation}""",
    ),
    (
        ORGANIZER,
        """GET O O/edit O/edit/revisions/{revision} O/data O/teams O/submissions O/submissions/sanctions O/queue O/log
        O/announcements O/report O/studies O/studies/{study} C/teams C/organizers C/links C/sources/{source} C/sanctions
        C/studies C/studies/{study} C/studies/{study}/sittings C/studies/{study}/{table}.csv C/outline C/events
        C/revisions/{revision} C/reports C/reports/{report} C/reports/{report}/download C/challenge.toml C/draft
        C/checklist C/statistics C/activity C/submissions C/queue P/reveal S/verifications/{verification}
        P/leaderboard/moves P/split C/corrections
        POST C/teams C/teams/{team}/approve C/teams/{team}/reject C/organizers/invitations C/sources C/sanctions
        C/studies/{study}/links C/studies/{study}/close C/announcements C/revisions C/revisions/{revision}/apply
        C/reports C/draft/template C/draft/files C/draft/catch-up C/draft/check C/draft/revision P/grants P/reveal
        P/studies P/studies/estimate S/retry S/verifications C/draft/corrections
        PUT C/bases/{name} C/draft PATCH C/draft P/window
        DELETE C/teams/{team}/members/{member} C/organizers/invitations/{invitation} C/bases/{name} C/draft
        C/sanctions/{sanction} C/studies/{study}/links C/announcements/{announcement} C/revisions/{revision}
        C/organizers/{organizer}""",
    ),
    (SIGNED_IN - {"team", "another team"}, "POST C/team"),  # accounts that an organizer made for one team alone
    (ORGANIZER | {"another organizer"}, "GET A/workers POST A/challenges"),
    (
        {"rater"},
        """GET A/rating/sitting A/rating/sitting/pairs/{number}
        POST A/rating/sitting/pairs/{number}/answer A/rating/sitting/pairs/{number}/defer""",
    ),
    ({"scraper"}, "GET /metrics"),
    (set(), " ".join(f"{method} /v2/{{rest}}" for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"))),
]
DETAILS = {"affiliation": "A lab", "contact": "lab@example.org"}


def table():
    rows = {}
    for roles, text in WHO:
        for word in text.split():
            if word.isalpha() and len(word) > 1:
                method = word
            else:
                rows[method, SHORT.get(word[0], word[0]) + word[1:]] = roles
    return rows


@pytest.fixture(scope="module")
def world(offline, tmp_path_factory):
    world = Furnished(offline, tmp_path_factory.mktemp("routes"))
    stranger, pending = (Person(offline).signed_up(world.slug) for _ in range(2))
    pending.register(world.slug, "Pending").raise_for_status()
    other = offline.new_admin("another@example.org")
    world.elsewhere = other.post("/challenges", {"slug": f"not-{world.slug}"})["slug"]
    clients = {"stranger": stranger.client(), "pending team": pending.client(), "team": world.sender.client}
    clients |= {"another team": world.rival, "organizer": offline.admin, "another organizer": other}
    world.tokens = {role: client.token for role, client in clients.items()} | {"scraper": METRICS_TOKEN}
    with httpx.Client(base_url=offline.url, timeout=60) as world.http:
        world.http.headers["X-CSRF-Token"] = world.http.get("/api/v1/session").json()["csrf"]
        yield world


def filled(world, method, path, **changes):
    ids = world.ids | {"rest": "_catalog"}
    if path.startswith("/v2"):
        ids["reference"] = "latest"
    if "/organizers/" in path:
        ids["invitation"] = world.invited_organizer
    if path.endswith(("/moves", "/split")):
        ids["track"] = "detect"
    if "/practice/" in path:
        ids["number"] = 0
    if "{upload}" in path:
        ids["upload"] = world.sender.upload(b"half", 8)
    if method == "PUT" and "{upload}" in path:
        path += "?digest=sha256:" + "0" * 64
    return path.replace("/static", "/static/site.css").format_map(ids | changes)


def ask(world, role, method, url):
    token, options = world.tokens.get(role), {}
    headers = {"X-Sitting": world.sitting["token"] if role == "rater" else "none"}
    if url.startswith("/v2"):
        options["auth"] = token and ("anyone", token)
    elif token and (role != "scraper" or url == "/metrics"):
        headers["Authorization"] = f"Bearer {token}"
    if "/uploads" in url:
        headers |= BYTES
    elif method not in READS:
        bodies = {  # Others may be empty, which stops a request just past the check of its role.
            ("POST", "challenges"): {"slug": role.replace(" ", "-")},
            ("POST", "team"): DETAILS | {"name": role},
            ("PUT", "team"): DETAILS,
            ("POST", "invitations"): {"email": "guest@example.org"},
        }
        options["json"] = bodies.get((method, url.rpartition("/")[2]), {})
    answer = world.http.request(method, url, headers=headers, **options)
    assert not answer.is_server_error, f"{method} {url} as {role}"
    return answer


def asked_for(dependant):
    """The names that a route reads from the query, some of them through a model."""
    fields = dependant.query_params
    names = {name for each in fields for name in getattr(each.field_info.annotation, "model_fields", [each.alias])}
    return names.union(*map(asked_for, dependant.dependencies))


def refused(answer):
    return answer.status_code in (401, 403, 404) or answer.headers.get("Location", "").startswith("/sign-in")


def test_the_table_has_every_route_and_no_other():
    routes = iter_route_contexts(create_app().routes)
    served = {(method, route.path.replace(":path", "")) for route in routes for method in route.methods or ["GET"]}
    assert served == set(table())


def test_a_cookie_changes_nothing_without_its_csrf_token(world):
    browser = Person(world.server)
    browser.ok("POST", "/session/token", token=world.tokens["organizer"])
    cookieless = re.compile(r"/v2/|/rating/|/sign-up|/password-reset")
    for method, path in table():
        if method not in READS and not cookieless.search(path):
            answer = browser.http.request(method, world.server.url + filled(world, method, path), json={}, headers=TUS)
            assert (answer.status_code, "CSRF" in answer.text) == (403, True), (method, path)


def test_an_organizer_reaches_nothing_by_its_number_through_a_challenge_of_their_own(world):
    numbered = re.compile(
        r"\{challenge}.*\{(team|organizer|invitation|source|sanction|study|announcement|revision|report)}"
    )
    for (method, path), roles in table().items():
        if roles == ORGANIZER and numbered.search(path):
            answer = ask(world, "another organizer", method, filled(world, method, path, challenge=world.elsewhere))
            assert answer.status_code == 404, (method, path)


def test_no_page_and_no_registry_route_fails_on_a_value_that_a_database_refuses(world):
    """Schemathesis does not see these routes, which are outside the schema."""
    for route in iter_route_contexts(create_app().routes):
        if route.path.startswith(SHORT["A"]) or not route.methods:
            continue
        method, path = min(route.methods), route.path.replace(":path", "")
        role, usual = "team" if path.startswith("/v2") else "organizer", filled(world, method, path)
        for value in ("a%00b", str(2**63)):
            urls = [filled(world, method, path, **{name: value}) for name in re.findall(r"{(\w+)}", path)]
            urls += [f"{usual}{'&' if '?' in usual else '?'}{name}={value}" for name in asked_for(route.dependant)]
            assert all(ask(world, role, method, url).status_code < 500 for url in urls)


def test_each_route_lets_pass_those_in_its_row_and_nobody_else(world):
    wrong, rows = [], table()
    for method, path in sorted(rows, key=turn):
        url, allowed = filled(world, method, path), rows[method, path]
        for role in [*sorted(ANYONE - allowed), *sorted(allowed)]:
            answer = ask(world, role, method, url)
            if refused(answer) == (role in allowed):
                wrong.append(f"{method} {path} as {role}: {answer.status_code} {answer.text[:120]}")
    assert not wrong, "\n".join(wrong)
