"""PyGithub, set never to retry or sleep. Slow to import, so loaded by the first request.

Its object layer is left out: that fetches missing attributes unseen, takes a 307 for success and
hides the headers that rate budgets need.
"""

import threading

from github import Auth, Github
from github.Requester import Requester


class _CurrentToken(Auth.Auth):
    """As an Auth rather than a header, the token is masked in PyGithub's debug log."""

    secret = ""

    @property
    def token_type(self) -> str:
        return "Bearer"

    @property
    def token(self) -> str:
        return self.secret


class _PerThread(threading.local):
    """A requester keeps each request's state on its connection, so threads cannot share one."""

    def __init__(self) -> None:
        self.auth = _CurrentToken()
        self.requesters: dict[tuple[str, int, bool], Requester] = {}


_thread = _PerThread()


def requester_for(api_url: str, timeout: int, token: str | None) -> Requester:
    """For this thread's next request. One connection serves every repository and token."""
    _thread.auth.secret = token or ""
    key = (api_url, timeout, bool(token))
    if key not in _thread.requesters:
        _thread.requesters[key] = Github(
            auth=_thread.auth if token else None,
            base_url=api_url,
            timeout=timeout,
            user_agent="mirrorbot",
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
    return _thread.requesters[key]
