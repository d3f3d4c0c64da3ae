"""One POST to a URL that is a secret, so that neither an error nor a log may quote it."""

import logging
from collections.abc import Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING

from mirrorbot.delivery.destinations.base import PostFailed

if TYPE_CHECKING:
    from requests import Response

SUCCESSES = range(200, 300)

_USUAL_WAIT = 60
_LONGEST_WAIT = 24 * 3600

_posting = ContextVar("posting", default=False)

# These quote the URL: at DEBUG for every request, and at WARNING for a malformed reply.
for _name in ("urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_name).addFilter(lambda _: not _posting.get())


def post_json(
    who: str, url: str, body: bytes, headers: Mapping[str, str], timeout: float
) -> "Response":
    """Post the body, in at most `timeout` seconds from first to last. `who` opens any error."""
    import requests

    from mirrorbot import deadline

    headers = {"Content-Type": "application/json; charset=utf-8", **headers}

    def send() -> "Response":
        _posting.set(True)  # The thread is this request's own.
        with deadline.interruptible(requests.Session()) as session:
            # A redirect would turn the POST into a GET that succeeds and delivers nothing.
            return session.post(url, body, headers=headers, timeout=timeout, allow_redirects=False)

    try:
        return deadline.within(timeout, send)
    except requests.Timeout:
        raise PostFailed(f"{who} did not answer within {timeout:g} s.") from None
    except (OSError, ValueError) as error:
        raise PostFailed(f"{who} could not be reached ({_cause(error)}).") from None


def failure(
    who: str,
    response: "Response",
    *,
    code: str = "",
    remedy: str = "",
    server_error: bool = False,
    rate_limited: bool = False,
) -> PostFailed:
    """Explain a reply that is no success. The keywords add what its body says."""
    status = response.status_code
    # After a server error the post may have arrived all the same.
    verb = "failed on" if status >= 500 or server_error else "refused"
    message = f"{who} {verb} the post (HTTP {status} {code}".rstrip() + ")"
    if response.is_redirect:
        remedy = "redirects are not followed, so check the URL"
    return PostFailed(
        f"{message}; {remedy}." if remedy else f"{message}.",
        retry_after=_seconds_to_wait(response, rate_limited=rate_limited or status == 429),
        rejected=status in (400, 413, 422),
    )


def _seconds_to_wait(response: "Response", *, rate_limited: bool) -> float:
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
