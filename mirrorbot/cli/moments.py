"""Reads `--since`. Git would take any text for a date, so it is never asked."""

import re
from datetime import UTC, datetime, timedelta

from mirrorbot.errors import UsageError

_CALENDAR_SPAN = re.compile(r"(\d{1,4}) ?(mo|months?|y|years?)")
_DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_since(text: str, now: datetime | None = None) -> datetime:
    """Read `7d`, `2 weeks ago`, `yesterday` or an ISO date, which is local unless it has a zone."""
    now = now or datetime.now(UTC)
    try:
        moment = _moment(text.strip(), now)
    except (ValueError, OverflowError):
        raise UsageError(
            f"--since cannot read {text!r}. Write a span such as 7d or '2 weeks ago', "
            "or a date such as 2024-05-31 or 2024-05-31T09:00Z."
        ) from None
    if moment > now:
        raise UsageError(f"--since {text} is in the future, so nothing can have come after it.")
    return moment


def _moment(text: str, now: datetime) -> datetime:
    from mirrorbot.settings.schedule import parse_duration

    if re.match(r"\d{4}-\d\d-", text):
        return datetime.fromisoformat(text).astimezone()
    if text.lower() in _DAYS_AGO:
        day = now.astimezone().date() - timedelta(days=_DAYS_AGO[text.lower()])
        return datetime(day.year, day.month, day.day).astimezone()
    span = re.sub(r"(?i)[ .]ago$", "", text)
    span = re.sub(r"(?i)^(?:an?|last) ", "1 ", re.sub(r"\.(?=[A-Za-z])", " ", span))
    if calendar := _CALENDAR_SPAN.fullmatch(span.lower()):
        return _months_before(now, int(calendar[1]) * (12 if calendar[2][0] == "y" else 1))
    return now - parse_duration(span)


def _months_before(now: datetime, months: int) -> datetime:
    from calendar import monthrange

    year, month = divmod(now.year * 12 + now.month - 1 - months, 12)
    return now.replace(year, month + 1, min(now.day, monthrange(year, month + 1)[1]))
