"""What an operator can set. Each field is the environment variable `FS_<NAME>`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from fs_engine.errors import InputError

MEBIBYTE = 2**20
GIBIBYTE = 2**30

LogLevel = Literal["DEBUG", "INFO", "WARNING", "ERROR"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FS_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    data_dir: Path = Field(default_factory=lambda: Path.home() / ".fwdsearch")
    log_level: Annotated[LogLevel, BeforeValidator(str.upper)] = "INFO"

    database_timeout_seconds: PositiveFloat = 15
    lease_seconds: PositiveFloat = 30
    max_attempts: PositiveInt = 4
    fan_out_seconds: float = Field(default=1, ge=0)
    webhook_retry_seconds: PositiveFloat = 5
    webhook_ca_file: Path | None = None

    max_body_bytes: PositiveInt = 512 * MEBIBYTE
    max_unpacked_bytes: PositiveInt = 2 * GIBIBYTE
    max_rows: PositiveInt = 5_000_000
    max_columns: PositiveInt = 2_000
    max_json_depth: int = Field(default=20, ge=5, le=100)
    max_network_weights: PositiveInt = 10_000
    max_estimated_seconds: PositiveFloat = 86_400
    max_estimated_bytes: PositiveInt = 8 * GIBIBYTE
    max_job_seconds: PositiveFloat = 172_800
    max_queued: PositiveInt = 1_000

    @property
    def embedded(self) -> bool:
        """Whether searches run in the server's own child processes, for want of a broker."""
        return self.broker_url is None


def read_settings() -> Settings:
    """The environment's settings. A fault names the variable, and not its value."""
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"FS_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise InputError("; ".join(faults)) from None
