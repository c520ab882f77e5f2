"""What the operator is told at start about settings and the first account."""

import logging

from pydantic import ValidationError
from sqlalchemy.orm import Session

from sequester.errors import Problems
from sequester.features.accounts import links
from sequester.features.accounts.settings import AccountSettings, account_settings
from sequester.features.uploads.limits import Limits
from sequester.infra.mail import MailSettings

log = logging.getLogger(__name__)


def check_settings() -> None:
    for settings in (AccountSettings, Limits, MailSettings):
        try:
            settings()
        except ValidationError as error:
            prefix = settings.model_config["env_prefix"]
            raise Problems([f"{prefix}{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors()]) from error


def offer_first_account(db: Session, address: str) -> None:
    if link := links.for_first_account(db, account_settings().site or address):
        log.warning("This server has no organizer yet. To create the first account, open %s", link)
