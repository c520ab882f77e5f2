from datetime import datetime

from pydantic import BaseModel

from sequester.infra.http import Body
from sequester.spec.base import Slug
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
