"""Schemathesis against the server's own schema, with real slugs and ids among the values that it makes up."""

import json
import os
from contextlib import suppress
from itertools import product
from urllib.parse import quote

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from tests.support.furnished import Furnished, turn
from tests.support.people import PASSWORD
from tests.support.pushing import TUS

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "2"))  # for each operation, of valid requests and of invalid ones
# A database or an encoder refuses these, and chance seldom finds them.
AWKWARD = ("a\x00b", 2**63, "\ud800", float("inf"), "9999-12-31T23:59:59-12:00")


@pytest.fixture(scope="module")
def world(offline, tmp_path_factory):
    return Furnished(offline, tmp_path_factory.mktemp("generated"))


def generated(operation, mode):
    cases = []

    @seed(5)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def collect(case):
        sent = case.as_transport_kwargs()
        cases.append({"path": case.path_parameters or {}, "query": sent["params"] or {}, "body": sent.get("json")})

    with suppress(Unsatisfiable):  # some operations have no invalid request
        collect()
    return cases


def accepted(world):
    """By the end of a path, a body that gets past the rules which the schema does not state."""
    email, details = {"email": "guest@example.org"}, {"affiliation": "A lab", "contact": "lab@example.org"}
    dataset = {"kind": "datasets", "definition": world.definition["datasets"]["photos"], "files": "0" * 64}
    return {
        "/session": email | {"password": PASSWORD},
        "/sign-up": email | {"challenge": world.slug},
        "/password-reset": email,
        "/redeem": {"secret": world.ids["secret"], "password": PASSWORD, "name": "Ada"},
        "/invitations": email,
        "/team": details,
        "/submissions": {"name": "entry", "external_data": "none", "image": world.own_image},
        "/retire": {"name": "entry"},
        "/grants": {"team": "Rival"},
        "/sanctions": {"kind": "hidden", "reason": "A reason", "submission": world.ids["submission"]},
        "/sources": dataset,
        "/revisions": {"definition": world.definition, "sources": world.sources},
        "/window": {"closes": "2090-01-01T00:00:00Z"},
        "/sitting": {"link": world.ids["link"], "rater": "another"},
    }


def requests(operation, world):
    """Those that are generated, at a real path. Then one that would succeed, with one part changed at a time."""
    valid, invalid = (generated(operation, mode) for mode in (GenerationMode.POSITIVE, GenerationMode.NEGATIVE))
    path = {name: world.ids[name] for name in valid[0]["path"]}
    if "/studies" in operation.path and "track" in path:
        path["track"] = "inspect"
    for case in valid:
        case["query"].pop("wait", None)
    known = accepted(world).get(operation.path[operation.path.rindex("/") :]) if operation.body else None
    usual = {"path": path, "query": {}, "body": known or valid[0]["body"]}
    changes = [("path", name, value) for name in list(path)[-1:] for value in (valid[-1]["path"][name], *AWKWARD[:2])]
    changes += [("query", each.name, value) for each in operation.query for value in AWKWARD[:2]]
    if isinstance(usual["body"], dict):
        made = [(key, value) for case in valid for key, value in (case["body"] or {}).items()]
        keys = sorted({*usual["body"], *dict(made)})
        changes += [("body", key, value) for key, value in [*product(keys, AWKWARD), *made]]
    yield from (case | {"path": path} for case in invalid + valid)
    yield from (usual | {place: usual[place] | {key: value}} for place, key, value in changes)
    yield usual


def send(client, world, operation, case):
    path = operation.path.format_map({name: quote(str(value), safe="") for name, value in case["path"].items()})
    headers = TUS | {"X-Sitting": world.sitting["token"], "Upload-Length": "8", "Content-Type": "application/json"}
    headers["X-CSRF-Token"] = client.csrf
    content = None if case["body"] is None else json.dumps(case["body"])
    url, method = world.server.url + path, operation.method
    return client.http.request(method, url, params=case["query"], content=content, headers=headers)


def test_no_generated_request_makes_the_server_fail(world):
    clients = {"team": world.sender.client, "organizer": world.server.client(world.server.admin.token)}
    for client in clients.values():
        client.csrf = client.get("/session")["csrf"]
    schema = schemathesis.openapi.from_dict(clients["team"].get("/openapi.json"))
    operations = [each.ok() for each in schema.get_all_operations()]
    served = set()
    for operation in sorted(operations, key=lambda each: turn((each.method.upper(), each.path))):
        cases = list(requests(operation, world))
        for role, client in clients.items():
            for case in cases:
                answer = send(client, world, operation, case)
                assert not answer.is_server_error, f"{operation.label} as {role}: {case!a}"
                if answer.is_success:
                    served.add(operation.label)
                elif "Only the organizers" in answer.text:
                    break
    assert len(served) > 0.7 * len(operations), "too many requests stop short of the code that they are meant for"
