import ssl
import subprocess
from contextlib import contextmanager

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from sequester.errors import Unavailable
from sequester.infra import mail
from tests.support.people import Inbox
from tests.support.services import free_port

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Requiring AUTH")


@pytest.fixture
def smtp(tmp_path, monkeypatch):
    """Starts a mail server that wants a password, and points the settings at it."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)

    @contextmanager
    def running(security, *, password="right", trusted=True, offered=True):
        tls = {"ssl_context" if security == "tls" else "tls_context": context} if offered else {}
        server = Controller(
            Inbox(),
            hostname="127.0.0.1",
            port=free_port(),
            auth_required=True,
            auth_require_tls=False,
            authenticator=lambda *given: AuthResult(success=given[-1].password == b"right", handled=False),
            **tls,
        )
        chosen = {"host": "127.0.0.1", "user": "lab@example.org", "password": password, "security": security}
        monkeypatch.setattr(mail, "mail_settings", lambda: mail.MailSettings(port=server.port, **chosen))
        if trusted:
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        server.start()
        try:
            yield server.handler
        finally:
            server.stop()

    return running


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_a_letter_arrives_whole_over_an_encrypted_connection(smtp, security):
    link = "https://challenge.example/link/" + "x" * 90
    with smtp(security) as inbox:
        assert "lab@example.org" in mail.check()
        mail.send(mail.Email(recipient="ada@example.org", subject="Grüße", text="Сови\n.\nend", link=link))
    message = inbox.take("ada@example.org")
    assert (message["From"], message["Subject"]) == ("lab@example.org", "Grüße")
    assert message.get_content().splitlines() == ["Сови", ".", "end", "", link]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"password": "wrong"}, "535"),
        ({"password": "müde"}, "ASCII"),
        ({"trusted": False}, "certificate"),
        ({"offered": False}, "STARTTLS"),
    ],
)
def test_the_check_names_what_is_wrong(smtp, fault, reason):
    with smtp("starttls", **fault), pytest.raises(Unavailable, match=reason):
        mail.check()
