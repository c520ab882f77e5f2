import re
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from sequester.infra.http import Body
from sequester.spec.base import Slug, Title

# Nothing that could end an address in a mail header, or start another.
ADDRESS = re.compile(r"[\w!#$%&'*+/^`{|}~=-]+(\.[\w!#$%&'*+/^`{|}~=-]+)*@[\w-]+(\.[\w-]+)*")


def email_address(text: str) -> str:
    email = text.strip().lower()
    if len(email) > 254 or not ADDRESS.fullmatch(email):
        raise ValueError(f"{email[:80]!r} is not an e-mail address. Write one such as ada@example.org")
    return email


Email = Annotated[str, AfterValidator(email_address)]
Secret = Annotated[str, Field(max_length=1000)]
Password = Annotated[str, Field(min_length=10, max_length=1000)]


class UserView(BaseModel, from_attributes=True):
    id: int
    email: str | None
    name: str
    may_create_challenges: bool


class SessionView(BaseModel):
    user: UserView | None
    csrf: str  # send it as X-CSRF-Token with every change that the cookie signs


class PasswordSignIn(Body):
    email: Email
    password: Secret


class TokenSignIn(Body):
    token: Annotated[Secret, StringConstraints(strip_whitespace=True)]


class Named(Body):
    name: Title


class NewPassword(Body):
    current: Secret = ""
    password: Password


class NewEmail(Body):
    email: Email
    password: Secret = ""


class LinkSecret(Body):
    secret: Secret


class LinkRequest(Body):
    email: Email
    challenge: Slug | None = None  # where no mail is set up, its organizers are given the link


class LinkRequested(BaseModel):
    mailed: bool


class TokenView(BaseModel, from_attributes=True):
    id: int
    name: str
    created_at: datetime


class CreatedToken(TokenView):
    token: str
