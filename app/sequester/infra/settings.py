"""What an operator can set. Each setting is also an environment variable, such as SEQUESTER_DATABASE_URL."""

from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import ByteSize, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from sequester.spec.units import AnyBytes


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SEQUESTER_", env_ignore_empty=True)

    home: Path = Path("~/.local/share/sequester")
    database_url: str | None = None  # by default SQLite, in the home
    broker_url: str | None = None  # by default a folder in the home
    runtime: str | None = None  # the engine's name for gVisor or Kata

    store_url: str | None = None  # s3://bucket/prefix; by default a folder in the home
    store_endpoint: str | None = None  # by default Amazon's
    store_region: str = "us-east-1"
    store_access_key: str | None = None
    store_secret_key: SecretStr | None = None
    store_ambient_credentials: bool = False  # AWS_* variables, then the machine's own role

    cache_budget: AnyBytes = ByteSize(100 << 30)  # local copies of blobs in S3, for each home
    images_budget: AnyBytes = ByteSize(200 << 30)  # images in the engine, for each home
    outputs_budget: AnyBytes = ByteSize(200 << 30)  # outputs that no board needs
    disk_reserve: AnyBytes = ByteSize(2 << 30)
    clean_seconds: float = Field(3600, ge=1)
    grace_seconds: float = Field(86_400, ge=3600)  # longer than any job takes from storing a blob to naming it

    log_format: Literal["text", "json"] = "text"
    metrics_token: SecretStr | None = None

    lease_seconds: float = Field(30, ge=1)
    max_attempts: int = Field(4, ge=1)
    max_upload: AnyBytes = ByteSize(64 << 30)

    def folder(self, name: str = "") -> Path:
        """Return a folder of the home. All of it is secret, so only its owner may enter."""
        home = self.home.expanduser().absolute()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        return home / name


@cache
def settings() -> Settings:
    return Settings()
