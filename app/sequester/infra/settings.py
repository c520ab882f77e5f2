"""What an operator can set. Each setting is also an environment variable, such as SEQUESTER_DATABASE_URL."""

from functools import cache
from pathlib import Path

from pydantic import ByteSize, Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SEQUESTER_", env_ignore_empty=True)

    home: Path = Path("~/.local/share/sequester")
    database_url: str | None = None  # by default SQLite, in the home
    broker_url: str | None = None  # by default a folder in the home
    runtime: str | None = None  # the engine's name for gVisor or Kata

    lease_seconds: float = Field(30, ge=1)
    max_attempts: int = Field(4, ge=1)
    max_upload: ByteSize = ByteSize(64 << 30)

    def folder(self, name: str = "") -> Path:
        """A folder of the home. All of it is secret, so only its owner may enter."""
        home = self.home.expanduser().absolute()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        return home / name


@cache
def settings() -> Settings:
    return Settings()
