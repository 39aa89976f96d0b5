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
        env_prefix="FS_",
        env_ignore_empty=True,
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    database_url: SecretStr | None = None
    """`postgresql://USER:PASSWORD@HOST/NAME`, with special characters percent-encoded. Without it
    the store is SQLite. Several hosts are `HOST:PORT,HOST:PORT`, and the one that accepts writes is
    used. Connect directly or through a session pool: the API uses `LISTEN`."""
    broker_url: SecretStr | None = None
    """`redis://:PASSWORD@HOST:6379/0`, or `rediss://` for TLS, with `?ssl_ca_certs=FILE` for your
    own authority. Without it the server is embedded. An option that Celery cannot use, such as
    `?db=`, is refused, and `CELERY_*` variables are ignored."""
    data_dir: Path = Field(default_factory=lambda: Path.home() / ".fwdsearch")
    """SQLite's folder, on a local disk. By default `~/.fwdsearch`."""
    log_level: Annotated[LogLevel, BeforeValidator(str.upper)] = "INFO"
    """`DEBUG` adds status polls and health checks."""

    database_timeout_seconds: PositiveFloat = 15
    """How long Postgres may take over one statement. A migration has no limit."""
    lease_seconds: PositiveFloat = 30
    """How long a silent worker keeps its task."""
    max_attempts: PositiveInt = 4
    """How many workers a task may lose before its search fails."""
    fan_out_seconds: float = Field(default=1, ge=0)
    """A search estimated to take longer is split over the workers."""
    webhook_retry_seconds: PositiveFloat = 5
    """The first wait before a webhook is tried again."""
    webhook_ca_file: Path | None = None
    """Further authorities for webhook endpoints, as PEM."""

    max_body_bytes: PositiveInt = 512 * MEBIBYTE
    """Of a request's body, counted as it arrives. Past it, 413."""
    max_unpacked_bytes: PositiveInt = 2 * GIBIBYTE
    """Of an archive, workbook or Parquet file unpacked, and any table at 8 bytes a cell. Past it,
    422."""
    max_rows: PositiveInt = 5_000_000
    """Of a table. Past it, 422."""
    max_columns: PositiveInt = 2_000
    """Of a table. Past it, 422."""
    max_json_depth: int = Field(default=20, ge=5, le=100)
    """Of nesting, in a request or a file. Past it, 422."""
    max_network_weights: PositiveInt = 10_000
    """Of a neural model. Past it, 422."""
    max_estimated_seconds: PositiveFloat = 86_400
    """A search's estimated time on one core. Past it, 422."""
    max_estimated_bytes: PositiveInt = 8 * GIBIBYTE
    """A search's estimated memory in one worker process. Past it, 422."""
    max_job_seconds: PositiveFloat = 172_800
    """The time that a search really computes, summed over its tasks. Past it, the search fails."""
    max_queued: PositiveInt = 1_000
    """A project's unfinished searches. Past it, 429."""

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
