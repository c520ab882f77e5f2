"""The log, as lines of text or of JSON, with no secret in it."""

import json
import logging
import re
from datetime import UTC, datetime

from pydantic import SecretStr

from sequester.infra.settings import settings

STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
SECRETS = r"(?<=://)[^\s/:@]*:[^\s/]*(?=@)|(?<=Bearer )[\w.~+/=-]+|\bsqs_[\w-]{20,}"


class Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        known = [re.escape(value.get_secret_value()) for _, value in settings() if isinstance(value, SecretStr)]
        self.secrets = re.compile("|".join([*known, SECRETS]))

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = self._cleaned(record.getMessage())
        fields = {name: self._cleaned(value) for name, value in vars(record).items() if name not in STANDARD}
        trace = self._cleaned(self.formatException(record.exc_info)) if record.exc_info else None
        if settings().log_format == "json":
            line = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": message}
            return json.dumps(fields | line | ({"exception": trace} if trace else {}))
        details = "".join(f" {name}={value}" for name, value in fields.items())
        return f"{time} {record.levelname} {record.name}: {message}{details}" + (f"\n{trace}" if trace else "")

    def _cleaned(self, value: object) -> object:
        return value if isinstance(value, int | float | None) else self.secrets.sub("***", str(value))


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    for package in ("sequester", "sequester_worker"):
        logging.getLogger(package).setLevel(logging.INFO)
