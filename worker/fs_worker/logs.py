"""JSON logs, one object a line, that hold ids and never data or keys.

The text of an exception can quote a user's data, so only its type and its stack are written.
"""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from sqlalchemy.exc import DBAPIError, ProgrammingError

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_logger = logging.getLogger("fwdsearch")


def log(
    event: str, level: int = logging.INFO, error: BaseException | None = None, **fields: object
) -> None:
    _logger.log(level, event, exc_info=error, extra={"fields": fields})


def log_outage(event: str, error: BaseException, **fields: Any) -> None:
    """For a fault outside the program, where a stack would say nothing."""
    if isinstance(error, DBAPIError):
        if isinstance(error, ProgrammingError):
            fields["cause"] = "Has `fwdsearch migrate` run?"
        elif error.statement is None:  # It failed to connect, so its text quotes no data.
            fields["cause"] = str(error.orig).partition("\n")[0]
        error = error.orig or error
    log(event, logging.WARNING, error_type=type(error).__name__, **fields)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "event": record.getMessage(),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            entry["error_type"] = type(error).__name__
            frames = traceback.extract_tb(error.__traceback__)
            entry["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps({key: value for key, value in entry.items() if value is not None})


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # Libraries stay at WARNING, because below it they log addresses, bodies and statements.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # These quote their input: a warning its values, the form parser the bytes that it refuses.
    logging.captureWarnings(True)
    for name in ("py.warnings", "python_multipart"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    _logger.setLevel(level)
