"""How much may be sent. Each limit is an environment variable, such as SEQUESTER_TEAM_STORAGE."""

from datetime import timedelta
from functools import cache

from pydantic import ByteSize, Field
from pydantic_settings import BaseSettings

from sequester.containers.image import LIMITS, ImageLimits
from sequester.infra.settings import Settings
from sequester.spec.units import AnyBytes


class Limits(BaseSettings):
    model_config = Settings.model_config

    max_image_size: AnyBytes = ByteSize(LIMITS.size)
    max_image_unpacked: AnyBytes = ByteSize(LIMITS.unpacked)
    max_image_layers: int = Field(LIMITS.layers, ge=1, le=LIMITS.layers)
    team_storage: AnyBytes = ByteSize(200 << 30)
    upload_hours: float = Field(24, gt=0)

    @property
    def image(self) -> ImageLimits:
        return ImageLimits(self.max_image_size, self.max_image_unpacked, self.max_image_layers)

    @property
    def upload_life(self) -> timedelta:
        return timedelta(hours=self.upload_hours)


@cache
def limits() -> Limits:
    return Limits()
