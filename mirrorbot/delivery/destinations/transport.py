"""One POST to a URL that is a secret, so that neither an error nor a log may quote it."""

import logging
from collections.abc import Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING

from mirrorbot.delivery.destinations.failure import PostFailed

if TYPE_CHECKING:
    from requests import Response

_USUAL_WAIT = 60
_LONGEST_WAIT = 24 * 3600

_posting = ContextVar("posting", default=False)

# These quote the URL: at DEBUG for every request, and at WARNING for a malformed reply.
for _name in ("urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_name).addFilter(lambda _: not _posting.get())


def post(who: str, url: str, body: bytes, headers: Mapping[str, str], timeout: float) -> "Response":
    import requests

    headers = {"Content-Type": "application/json; charset=utf-8", **headers}
    began = _posting.set(True)
    try:
        # A redirect would turn the POST into a GET that succeeds and delivers nothing.
        return requests.post(url, body, headers=headers, timeout=timeout, allow_redirects=False)
    except requests.Timeout:
        raise PostFailed(f"{who} did not answer within {timeout:g} s.") from None
    except (OSError, ValueError) as error:
        raise PostFailed(f"{who} could not be reached ({_cause(error)}).") from None
    finally:
        _posting.reset(began)


def seconds_to_wait(response: "Response", *, rate_limited: bool) -> float:
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    try:
        asked = Retry().parse_retry_after(response.headers["Retry-After"])
    except (KeyError, InvalidHeader):
        return _USUAL_WAIT if rate_limited else 0
    return min(max(asked, 1), _LONGEST_WAIT)


def _cause(error: BaseException) -> str:
    """The system's own words. Those of the libraries around them hold the URL."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or type(error).__name__
