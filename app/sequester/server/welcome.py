"""What the operator is told at start about settings and the first account."""

import logging

from pydantic import ValidationError
from sqlalchemy.orm import Session

from sequester.accounts import links
from sequester.accounts.settings import account_settings
from sequester.errors import Problems
from sequester.infra.mail import mail_settings
from sequester.registry.limits import limits

log = logging.getLogger(__name__)


def check_settings() -> None:
    for prefix, read in (("SEQUESTER_", account_settings), ("SEQUESTER_", limits), ("SEQUESTER_SMTP_", mail_settings)):
        try:
            read()
        except ValidationError as error:
            raise Problems([f"{prefix}{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors()]) from error


def offer_first_account(db: Session, address: str) -> None:
    if link := links.for_first_account(db, account_settings().site or address):
        log.warning("This server has no organizer yet. To create the first account, open %s", link)
