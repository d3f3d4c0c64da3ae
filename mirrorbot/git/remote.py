"""A repository that git can reach, and the environment that takes it there safely."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from mirrorbot.redaction import TOKEN_USER, basic_credentials

# A caller's hook or shell may have set these, which would aim git at another repository.
REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
)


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

    def environment(self) -> dict[str, str]:
        if not self.sealed:
            return {}
        inherited = range(int(os.environ.get("GIT_CONFIG_COUNT") or 0))
        return {
            # Helpers, headers, cookies, and rewrites of the URL to SSH all come from these.
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_PARAMETERS": "",
            **{f"GIT_CONFIG_KEY_{number}": "mirrorbot.ignored" for number in inherited},
            "GIT_ALLOW_PROTOCOL": "http:https",
            "GIT_ASKPASS": "",
            # curl looks here for .netrc.
            "HOME": os.devnull,
            "NETRC": os.devnull,
            **{name: "" for name in ("GIT_SSL_CERT", "GIT_SSL_KEY") if name in os.environ},
        }

    def git_config(self) -> list[tuple[str, str]]:
        if self.token is None:
            # A redirect could lead to a host that the operator never allowed.
            return [(f"http.{self.url}.followRedirects", "false")] if self.sealed else []
        header = f"Authorization: Basic {basic_credentials(self.user, self.token())}"
        return [
            # The empty value drops a header left in the user's config, as CI checkouts do.
            (f"http.{self.url}.extraHeader", ""),
            (f"http.{self.url}.extraHeader", "" if self.anonymous else header),
            (f"credential.{self.url}.helper", ""),
            # After a redirect git would send the header to the new host.
            (f"http.{self.url}.followRedirects", "false"),
        ]


def config_environment(config: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Git settings as variables, which keeps them out of arguments and files."""
    count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {}
    for key, value in config:
        environment[f"GIT_CONFIG_KEY_{count}"] = key
        environment[f"GIT_CONFIG_VALUE_{count}"] = value
        count += 1
    return environment | {"GIT_CONFIG_COUNT": str(count)}
