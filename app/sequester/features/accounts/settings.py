"""What an operator can set about accounts. Each is an environment variable, such as SEQUESTER_PUBLIC_URL."""

from functools import cache
from typing import Annotated

from limits import parse_many
from pydantic import AfterValidator, Field, HttpUrl
from pydantic_settings import BaseSettings, SettingsConfigDict


def _rate(text: str) -> str:
    parse_many(text)
    return text


Rate = Annotated[str, AfterValidator(_rate)]


class AccountSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SEQUESTER_", env_ignore_empty=True)

    public_url: HttpUrl | None = None
    session_days: float = Field(14, gt=0, le=365)

    sign_in_rate: Rate = "300/minute"  # from one network address
    password_rate: Rate = "20/10 minutes"  # for one account, from one network address
    sign_up_rate: Rate = "500/hour"  # sign-ups and resets from one network address
    recipient_rate: Rate = "10/hour"  # links other than invitations, to one e-mail address
    invitation_rate: Rate = "60/hour"  # by one account
    upload_rate: Rate = "1200/minute"  # started by one team

    @property
    def site(self) -> str | None:
        return str(self.public_url).rstrip("/") if self.public_url else None


@cache
def account_settings() -> AccountSettings:
    return AccountSettings()
