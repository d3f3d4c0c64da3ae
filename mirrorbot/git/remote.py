"""A repository that git can reach, and the environment that takes it there safely."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote

from mirrorbot.git.environment import GitConfig, config_environment
from mirrorbot.redaction import TOKEN_USER, basic_credentials

__all__ = ["Remote", "config_environment"]

_WEB_USER = re.compile(r"^(https?://)([^/]*)@")


@dataclass(frozen=True)
class Remote:
    url: str
    """A URL or an absolute path, never with a password in it."""
    token: Callable[[], str] | None = field(default=None, compare=False, repr=False)
    """Asked before every command, so that a token near its end can be replaced."""
    user: str = TOKEN_USER
    sealed: bool = False
    """Reach it with `token` alone, and with none of this machine's own credentials."""
    anonymous: bool = False
    """Withhold `token`, and let no credential helper step in for it."""

    @property
    def git_url(self) -> str:
        """The URL without its user name, which may be a token and would be in git's arguments."""
        return _WEB_USER.sub(r"\1", self.url)

    @property
    def url_user(self) -> str | None:
        found = _WEB_USER.match(self.url)
        return unquote(found[2]) if found else None

    def environment(self) -> dict[str, str]:
        """Variables that hide the credentials which do not come from git's config."""
        if not self.sealed:
            return {}
        return {
            "GIT_ALLOW_PROTOCOL": "http:https",
            "GIT_ASKPASS": "",
            # curl looks here for .netrc.
            "HOME": os.devnull,
            "NETRC": os.devnull,
            **{name: "" for name in ("GIT_SSL_CERT", "GIT_SSL_KEY") if name in os.environ},
        }

    def git_config(self) -> GitConfig:
        url = self.git_url
        # After a redirect git would send the header to the new host, which nobody has allowed.
        no_redirects = (f"http.{url}.followRedirects", "false")
        if self.token is None:
            named = [(f"credential.{url}.username", self.url_user)] if self.url_user else []
            return [*named, no_redirects] if self.sealed else named
        header = f"Authorization: Basic {basic_credentials(self.user, self.token())}"
        return [
            # The empty value drops a header left in the user's config, as CI checkouts do.
            (f"http.{url}.extraHeader", ""),
            (f"http.{url}.extraHeader", "" if self.anonymous else header),
            (f"credential.{url}.helper", ""),
            no_redirects,
        ]
