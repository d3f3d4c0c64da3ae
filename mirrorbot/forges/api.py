"""What the forges' REST APIs have in common: one try per write, and errors for people."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Mapping
from urllib.parse import urlencode

import requests

from mirrorbot.errors import MirrorbotError, NeedsPerson, RateLimited
from mirrorbot.forges.reply import Json, Reply
from mirrorbot.forges.sites import Site

RawReply = tuple[int, Mapping[str, str], str]
"""The status, the headers with lower-case names, and the text."""
_MOST_PAGES = 200
_GATEWAY_ERRORS = (502, 503, 504)
_PAUSES_BEFORE_RESENDING = (0, 0.5)
# A slower failure is a timeout, ours or the server's, and would only happen again.
_QUICK_FAILURE = 5


class NoAnswer(MirrorbotError):
    """No usable reply came, so a write may or may not have happened."""


class NotFound(MirrorbotError):
    """It does not exist, or the token may not know that it does."""


class Forbidden(MirrorbotError):
    """The token lacks a permission."""


class Api(ABC):
    """One server, reached with one token. Safe to share between threads."""

    page_size: tuple[str, int]
    """The query parameter for a page's size, and its largest value."""

    def __init__(self, site: Site, token: Callable[[], str] | None, *, timeout: float = 60) -> None:
        self.site = site
        self._token = token
        self.timeout = timeout

    @property
    @abstractmethod
    def product(self) -> str: ...

    @abstractmethod
    def _send(self, verb: str, path: str, body: Json) -> RawReply:
        """Send exactly one request."""

    @abstractmethod
    def _permission_for(self, verb: str, path: str, reply: Reply) -> str: ...

    def call(
        self,
        verb: str,
        path: str,
        body: Json = None,
        *,
        subject: str,
        query: Mapping[str, object] | None = None,
        tolerate: Container[int] = (),
    ) -> Reply:
        """Make a request about `subject`, as messages name it. Untolerated refusals raise."""
        if verb != "GET" and self._token is None:
            raise MirrorbotError(
                f"Writing to {subject} needs a token. Set {self.site.token_source}."
            )
        reply = self._exchange(verb, f"{path}?{urlencode(query)}" if query else path, body, subject)
        if reply.ok:
            return reply
        self._raise_if_hopeless(reply, subject)
        if reply.status not in tolerate:
            raise self.refusal(verb, path, reply, subject)
        return reply

    def pages(
        self,
        path: str,
        *,
        subject: str,
        key: str | None = None,
        query: Mapping[str, object] | None = None,
        tolerate: Container[int] = (),
    ) -> Iterator[Json]:
        """Yield the items of a list, page by page. A tolerated refusal is an empty list."""
        (size_parameter, size), seen = self.page_size, 0
        for page in range(1, _MOST_PAGES + 1):
            paged = {**(query or {}), size_parameter: size, "page": page}
            # Half a list must never pass for the whole.
            allowed = tolerate if page == 1 else ()
            reply = self.call("GET", path, subject=subject, query=paged, tolerate=allowed)
            if not reply.ok:
                return
            items = (reply.data[key] if key else reply.data) or ()
            yield from items
            seen += len(items)
            # Some of Gitea's lists give a count in place of links.
            is_short = seen < int(reply.headers.get("x-total-count", 0))
            if not items or not (is_short or 'rel="next"' in reply.headers.get("link", "")):
                return
        raise MirrorbotError(f"{self.product} lists more than {_MOST_PAGES} pages for {path}.")

    def refusal(self, verb: str, path: str, reply: Reply, subject: str) -> MirrorbotError:
        source = self.site.token_source
        if reply.status == 404:
            remedy = "that the token has access to it" if self._token else f"set {source}"
            return NotFound(
                f"{self.product} cannot find {subject} ({verb} {path}). "
                f"Check the name and, if it is private, {remedy}."
            )
        if reply.status == 403:
            return Forbidden(
                f"{self.product} refused access to {subject}: {reply.complaint}. "
                f"Give {source} the permission {self._permission_for(verb, path, reply)}."
            )
        return MirrorbotError(f"{self.product} refused {verb} {path}: {reply.complaint}.")

    def rate_limited(self, reply: Reply) -> RateLimited:
        """Make the error for a reply that reports a rate limit."""
        return self._limited_until(reply.retry_at)

    def _limited_until(self, retry_at: float) -> RateLimited:
        hint = "" if self._token else f" Set {self.site.token_source} for a higher limit."
        message = f"{self.product}'s rate limit is used up; {goes_on_after(retry_at)}.{hint}"
        return RateLimited(message, retry_at)

    def _exchange(self, verb: str, path: str, body: Json, subject: str) -> Reply:
        url = self.site.api_url
        is_a_change = verb != "GET" and path.startswith("/repos/")
        next_step = " The next run checks whether the change was made." if is_a_change else ""
        try:
            send = self._send_persistently if self._is_repeatable(verb, path, body) else self._send
            status, headers, text = send(verb, path, body)
        except requests.RequestException as error:
            raise NoAnswer(f"{self._explain_silence(error)}{next_step}") from None
        if status >= 500:
            raise NoAnswer(
                f"{self.product} failed with HTTP {status} for {subject}. "
                f"Try again when the server has recovered.{next_step}"
            )
        try:
            return Reply(status, headers, None if status == 204 else json.loads(text or "null"))
        except ValueError:
            if status >= 300:
                return Reply(status, headers, None)
            raise NoAnswer(
                f"{url} did not answer with JSON. Check that it is {self.product}'s API address."
            ) from None

    def _is_repeatable(self, verb: str, path: str, body: Json) -> bool:
        return verb == "GET"

    def _send_persistently(self, verb: str, path: str, body: Json) -> RawReply:
        """Resend a read that fails quickly. urllib3's Retry cannot tell that from a timeout."""
        deadline = time.monotonic() + min(_QUICK_FAILURE, self.timeout)
        for pause in _PAUSES_BEFORE_RESENDING:
            try:
                reply = self._send(verb, path, body)
                if reply[0] not in _GATEWAY_ERRORS or time.monotonic() >= deadline:
                    return reply
            except requests.RequestException:
                if time.monotonic() >= deadline:
                    raise
            time.sleep(pause)
        return self._send(verb, path, body)

    def _explain_silence(self, error: requests.RequestException) -> str:
        url = self.site.api_url
        if isinstance(error, requests.exceptions.SSLError):
            return (
                f"No trusted TLS connection to {url} could be made. "
                "For a private certificate authority, set REQUESTS_CA_BUNDLE."
            )
        if isinstance(error, requests.Timeout) or "timed out" in str(error):
            return (
                f"{url} did not answer within {self.timeout:g} seconds. "
                "Check the server, or raise `timeout` in the config."
            )
        return f"The connection to {url} failed or was lost. Check the address and the network."

    def _raise_if_hopeless(self, reply: Reply, subject: str) -> None:
        """Raise for the refusals that mean the same whatever was asked."""
        source = self.site.token_source
        if reply.status < 400:
            raise MirrorbotError(
                f"{subject} has moved: it was renamed or transferred, or its server's address "
                f"changed. Open {self.site.url}/{subject} and use the address that it leads to."
            )
        if reply.status == 401:
            problem = "rejected the token" if self._token else "wants a token"
            raise MirrorbotError(
                f"{self.product} {problem} for {subject}: {reply.complaint}. "
                f"Set {source} to a valid token that has not expired."
            )
        if reply.is_rate_limit:
            raise self.rate_limited(reply)
        if reply.says("was archived", "is archived"):
            raise NeedsPerson(
                f"{subject} is archived, so it is read-only. Unarchive it or remove the mirror."
            )


def goes_on_after(moment: float) -> str:
    return f"a run after {time.strftime('%H:%M UTC', time.gmtime(moment))} goes on"
