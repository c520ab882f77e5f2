"""Mail. An email is a row until a `light` job has sent it by SMTP, so no request waits for a mail server."""

import smtplib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from functools import cache
from typing import Literal

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy.orm import Mapped, Session, mapped_column

from sequester.errors import Unavailable
from sequester.infra import jobs
from sequester.infra.database import Record

PORTS = {"starttls": 587, "tls": 465, "none": 25}


class MailSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SEQUESTER_SMTP_", env_ignore_empty=True)

    host: str | None = None
    port: int | None = Field(None, ge=1, le=65535)
    security: Literal["starttls", "tls", "none"] = "starttls"
    user: str | None = None
    password: SecretStr = SecretStr("")
    sender: str | None = None

    @property
    def from_address(self) -> str:
        return self.sender or (self.user if self.user and "@" in self.user else f"sequester@{self.host}")


@cache
def mail_settings() -> MailSettings:
    return MailSettings()


class Email(Record):
    __tablename__ = "letters"
    __table_args__ = ({"sqlite_autoincrement": True},)  # a job may outlive its email, and must not find another

    recipient: Mapped[str]
    subject: Mapped[str]
    text: Mapped[str]
    link: Mapped[str | None]
    undelivered: Mapped[bool] = mapped_column(default=False)  # a person has to pass its link on


def is_set_up() -> bool:
    return mail_settings().host is not None


def post(db: Session, recipient: str, subject: str, text: str, link: str | None = None) -> Email:
    email = Email(recipient=recipient, subject=subject, text=text, link=link)
    db.add(email)
    db.flush()
    if is_set_up():
        # Behind scores and standings, which must not wait for a mail server that hangs.
        jobs.add(db, "mail", {"letter_id": email.id}, subject=f"letter:{email.id}", priority=1)
    else:
        give_up(db, email)
    return email


def give_up(db: Session, email: Email) -> None:
    if email.link:
        email.undelivered = True
    else:
        db.delete(email)


def send(email: Email) -> None:
    message, sender = EmailMessage(), mail_settings().from_address
    message["From"], message["To"], message["Subject"] = sender, email.recipient, email.subject
    message["Date"], message["Auto-Submitted"] = formatdate(), "auto-generated"
    message["Message-ID"] = make_msgid(domain=parseaddr(sender)[1].rpartition("@")[2])
    message.set_content(f"{email.text}\n\n{email.link}" if email.link else email.text, cte="quoted-printable")
    with _connected() as server:
        server.send_message(message, to_addrs=[email.recipient])


def check() -> str:
    """Connect and sign in, but send nothing. Return how mail is sent, or raise `Unavailable`."""
    if not is_set_up():
        return "No mail server is set up, so organizers are given the links to pass on."
    with _connected():
        return f"Mail goes through {mail_settings().host}, from {mail_settings().from_address}."


@contextmanager
def _connected() -> Iterator[smtplib.SMTP]:
    chosen = mail_settings()
    if chosen.host is None:
        raise Unavailable("This process has no SEQUESTER_SMTP_HOST. Give workers the same settings as the server.")
    if not f"{chosen.user}{chosen.password.get_secret_value()}".isascii():
        raise Unavailable("Python's SMTP client signs in with ASCII only. Choose another SEQUESTER_SMTP_PASSWORD.")
    port = chosen.port or PORTS[chosen.security]
    try:
        # smtplib's own context checks no certificate.
        with (
            smtplib.SMTP_SSL(chosen.host, port, timeout=10, context=ssl.create_default_context())
            if chosen.security == "tls"
            else smtplib.SMTP(chosen.host, port, timeout=10)
        ) as server:
            if chosen.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if chosen.user:
                server.login(chosen.user, chosen.password.get_secret_value())
            yield server
    except OSError as error:
        raise Unavailable(
            f"Cannot send mail through {chosen.host}:{port}: {error}. Check the SEQUESTER_SMTP_ settings."
        ) from error
