"""Mechanical Turk's side of an ExternalQuestion: it frames the page, and the page posts a form back to it."""

from pydantic import HttpUrl
from pydantic_settings import BaseSettings, SettingsConfigDict

from sequester.errors import Refusal

PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
HOSTS = ("https://www.mturk.com", "https://workersandbox.mturk.com")


class TurkSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SEQUESTER_", env_ignore_empty=True)

    turk_stand_in: HttpUrl | None = None  # one more origin that may act as Mechanical Turk, for a rehearsal


def _stand_ins() -> list[str]:
    return [str(origin).rstrip("/")] if (origin := TurkSettings().turk_stand_in) else []


def submit_url(submit_to: str) -> str:
    if (host := submit_to.rstrip("/")) not in (*HOSTS, *_stand_ins()):
        raise Refusal("This task names no Mechanical Turk site to submit to. Open it from Mechanical Turk again.")
    return f"{host}/mturk/externalSubmit"


def content_policy() -> str:
    """Workers use other hosts of mturk.com than the form's, and a form's redirects are checked too."""
    hosts = " ".join(["https://*.mturk.com", *_stand_ins()])
    return f"default-src 'self'; base-uri 'none'; form-action {hosts}; frame-ancestors {hosts}"
