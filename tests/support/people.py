"""People who use a server as a browser does, with cookies, and a mail server for them."""

import email
import email.policy
import re
import secrets

import httpx
import pytest
from aiosmtpd.controller import Controller

from tests.support.servers import Server, eventually
from tests.support.services import free_port

PASSWORD = "a long enough password"


def secret_of(link):
    return link.rpartition("/")[2]


class Person:
    def __init__(self, server, address=None):
        self.server, self.email = server, address or f"{secrets.token_hex(4)}@example.org"
        self.http = httpx.Client(base_url=f"{server.url}/api/v1", verify=False, timeout=60)

    def call(self, method, path, **body):
        csrf = self.http.get("/session").json()["csrf"]
        return self.http.request(method, path, json=body or None, headers={"X-CSRF-Token": csrf})

    def ok(self, method, path, **body):
        answer = self.call(method, path, **body)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    @property
    def user(self):
        return self.http.get("/session").json()["user"]

    def handed_link(self, slug, route="/sign-up"):
        """Asks for a link on a server without mail. None if the organizers are not given it."""
        self.ok("POST", route, email=self.email, challenge=slug)
        links = self.server.admin.pages(f"/challenges/{slug}/links")
        return next((link["url"] for link in links if link["email"] == self.email), None)

    def redeem(self, link, password=PASSWORD, name="Ada", **more):
        return self.call("POST", "/links/redeem", secret=secret_of(link), password=password, name=name, **more)

    def signed_up(self, slug, name="Ada"):
        assert self.redeem(self.handed_link(slug), name=name).is_success
        return self

    def sign_in(self, password=PASSWORD):
        return self.call("POST", "/session", email=self.email, password=password)

    def register(self, slug, name="Owls", **details):
        details = {"affiliation": "A lab", "contact": self.email} | details
        return self.call("POST", f"/challenges/{slug}/team", name=name, **details)

    def in_team(self, slug, name="Owls", **details):
        self.team = self.register(slug, name, **details).json()
        self.server.admin.post(f"/challenges/{slug}/teams/{self.team['id']}/approve")
        return self

    def accept(self, link):
        return self.call("POST", "/invitations/accept", secret=secret_of(link))

    def client(self):
        return self.server.client(self.ok("POST", "/me/tokens", name="tests")["token"])


class Inbox:
    """The handler of a real SMTP server. It refuses mail for `nobody`."""

    def __init__(self):
        self.messages = []

    async def handle_DATA(self, server, session, envelope):
        if envelope.rcpt_tos[0].startswith("nobody"):
            return "550 No such mailbox"
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def take(self, address):
        message = eventually(lambda: next((each for each in self.messages if each["To"] == address), None))
        self.messages.remove(message)
        return message

    def link(self, address):
        return re.search(r"http\S+/link/\S+", self.take(address).get_content())[0]


@pytest.fixture(scope="session")
def mailing(tmp_path_factory, engine):
    """An embedded server that sends its mail to `mailing.inbox`."""
    smtp = Controller(Inbox(), hostname="127.0.0.1", port=free_port())
    smtp.start()
    settings = {"smtp_host": "127.0.0.1", "smtp_port": smtp.port, "smtp_security": "none", "max_attempts": 2}
    with Server(tmp_path_factory.mktemp("mailing"), engine, **settings) as server:
        server.inbox = smtp.handler
        server.serve()
        yield server
    smtp.stop()
