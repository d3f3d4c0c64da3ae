"""Sends requests through PyGithub, set never to retry or sleep.

It is slow to import, so the first request loads it. Its object layer is left out: that fetches
missing attributes unseen, takes a 307 for success and hides the headers that rate budgets need.
"""

import math
import threading
from urllib.parse import urlsplit

from github import Auth, Github
from github.Requester import HTTPRequestsConnectionClass, HTTPSRequestsConnectionClass

from mirrorbot import deadline
from mirrorbot.forges.api import RawReply
from mirrorbot.forges.reply import Json

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


class _CurrentToken(Auth.Auth):
    """The next request's token. Unlike a header, an Auth is masked in PyGithub's debug log."""

    secret = ""

    @property
    def token_type(self) -> str:
        return "Bearer"

    @property
    def token(self) -> str:
        return self.secret


class _Client:
    """One connection, which serves every repository and token."""

    def __init__(self, api_url: str, timeout: float, *, is_anonymous: bool) -> None:
        self.auth = _CurrentToken()
        self.requester = Github(
            auth=None if is_anonymous else self.auth,
            base_url=api_url,
            user_agent="mirrorbot",
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        url = urlsplit(api_url)
        kind = (
            HTTPSRequestsConnectionClass if url.scheme == "https" else HTTPRequestsConnectionClass
        )
        self.connection = kind(url.hostname or "", url.port, timeout=math.ceil(timeout))
        deadline.interruptible(self.connection.session)


class _PerThread(threading.local):
    """Holds one client for each thread.

    A client keeps each request's state on its connection, so threads cannot share one.
    """

    def __init__(self) -> None:
        self.idle: dict[tuple[str, float, bool], _Client] = {}


_thread = _PerThread()


def send(
    api_url: str, token: str | None, verb: str, path: str, body: Json, *, timeout: float
) -> RawReply:
    key = (api_url, timeout, not token)
    # One whose request was abandoned may still be in use, so only success puts it back.
    client = _thread.idle.pop(key, None) or _Client(api_url, timeout, is_anonymous=not token)
    client.auth.secret = token or ""

    def exchange() -> RawReply:
        headers = dict(_HEADERS)
        return client.requester.requestJson(verb, path, None, headers, body, client.connection)

    reply = deadline.within(timeout, exchange)
    _thread.idle[key] = client
    return reply
