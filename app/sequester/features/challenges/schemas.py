from datetime import datetime

from pydantic import BaseModel

from sequester.infra.http import Body
from sequester.spec.base import Slug, Text, Title
from sequester.spec.tracks import PhaseSpec, TrackSpec


class NewChallenge(Body):
    slug: Slug


class Reveal(Body):
    anyway: bool = False  # even where it hints at another phase's sealed results


class ChallengeSummary(BaseModel):
    slug: str
    title: str


class PhaseView(BaseModel):
    track: str
    name: str
    state: str
    sealed: bool
    revealed_at: datetime | None
    release: str
    classes: list[str]
    settings: PhaseSpec


class ChallengeView(ChallengeSummary):
    description: str
    rules: str
    hardware: list[str]  # the workers' GPUs and CUDA versions
    tracks: dict[str, TrackSpec]
    phases: list[PhaseView]


class NewAnnouncement(Body):
    title: Title
    body: Text = ""


class AnnouncementView(BaseModel, from_attributes=True):
    id: int
    created_at: datetime
    title: str
    body: str  # Markdown, as it was written


class CommitmentView(BaseModel):
    published_at: datetime
    sha256: str  # of the salt followed by the statement
    changed: list[str]  # since the one before: "test set", "judges" or "rules"
    salt: str | None  # both are null until the reveal
    statement: str | None
