"""The service's log: one event a line on standard error, plain or JSON, and never a secret."""

import json
import logging
import sys
import threading
from datetime import UTC, datetime

from mirrorbot.redaction import redact
from mirrorbot.render.escaping import plain

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}

_log = logging.getLogger(__name__)


def set_up_logs(*, as_json: bool = False, verbose: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if as_json else PlainFormatter())
    # Libraries stay at warnings even when verbose: their debug output holds whole requests.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("mirrorbot").setLevel(logging.DEBUG if verbose else logging.INFO)
    # Python would print these by itself, unredacted and not as JSON.
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: _log.critical("Crashed.", exc_info=error)
    threading.excepthook = lambda crash: _log.error("A thread crashed.", exc_info=crash.exc_value)


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = record.getMessage()
        if record.exc_info:
            text += f"\n{self.formatException(record.exc_info)}"
        # Further lines are indented, so that no text can pass for an event of its own.
        lines = "\n    ".join(map(plain, redact(text).splitlines()))
        return f"{_time_of(record, 'seconds')} {record.levelname:<7} {lines}"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event: dict[str, object] = {
            "time": _time_of(record, "milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        for name, value in vars(record).items():
            if name not in _STANDARD_FIELDS:
                event.setdefault(name, value)
        if record.exc_info:
            event["exception"] = self.formatException(record.exc_info)
        # Redacted before encoding, which would disguise a secret that holds a quote or a newline.
        return json.dumps({name: _redacted(value) for name, value in event.items()})


def _redacted(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_redacted(item) for item in value]
    if isinstance(value, dict):
        return {redact(str(key)): _redacted(item) for key, item in value.items()}
    return value if value is None or isinstance(value, int | float) else redact(str(value))


def _time_of(record: logging.LogRecord, precision: str) -> str:
    moment = datetime.fromtimestamp(record.created, UTC)
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")
