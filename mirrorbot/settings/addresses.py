"""Reads a repository as people write it. Imports nothing heavy and makes no request."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from mirrorbot.errors import UsageError
from mirrorbot.redaction import SHORTEST_TOKEN, redact, remember_secret

PUBLIC_GITHUB = "https://github.com"
_DEFAULT_PORTS = {"https": 443, "http": 80, "ssh": 22, "git": 9418, "file": None}
_SHORT_NAME = re.compile(r"\w[\w-]*/(?!\.\.?$)[\w.-]+", re.ASCII)
_SCP_LIKE = re.compile(r"(?:\w[^@/:]*@)?(?P<host>\w[\w.-]*|\[[\da-fA-F:]+\]):(?P<path>[^-].*)")
_URL_WITHOUT_SCHEME = re.compile(r"\w[\w-]*(\.[\w-]+)*\.(com|org|net|io|dev)/.+/.+")
_FORMS = "Write owner/name, an https, ssh, git or file URL, or a path."


@dataclass(frozen=True)
class Address:
    url: str
    """What git takes: a URL with no password, or an absolute path."""
    path: str
    scheme: str = "file"
    host: str = ""
    port: int | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    short_name: str | None = None
    """`owner/name`, when it was written that way."""

    @property
    def is_http(self) -> bool:
        return self.scheme in ("http", "https")

    @property
    def owner(self) -> str:
        """A short label: the account on a server, or the folder's own name."""
        parts = [part for part in self.path.removesuffix(".git").split("/") if part] or [self.host]
        label = parts[-2] if self.host and len(parts) > 1 else parts[-1]
        return label.removesuffix(".bundle")


def is_short_name(text: str) -> bool:
    """Whether it has the form `owner/name`."""
    return bool(_SHORT_NAME.fullmatch(text))


def is_remote(text: str) -> bool:
    """Whether git would take it for a remote: it has a colon before any slash."""
    return ":" in text.partition("/")[0]


def parse_address(repository: str, *, folders_win: bool = True) -> Address:
    """Read `owner/name`, a URL or a path.

    With `folders_win`, an existing folder or bundle is meant rather than `owner/name`.
    """
    text = repository.strip()
    if not text or text.startswith("-") or not text.isprintable():
        raise _refusal(text)
    if "://" in text:
        return parse_url(text)
    if is_short_name(text.rstrip("/")) and not (folders_win and os.path.exists(text)):
        name = text.rstrip("/").removesuffix(".git")
        return parse_url(f"{github_urls()[0]}/{name}.git", short_name=name)
    path = os.path.abspath(os.path.expanduser(text))
    if os.path.exists(path):
        return Address(path, path)
    if _URL_WITHOUT_SCHEME.fullmatch(text):
        raise UsageError(f"There is no folder {text}. For a server, write https://{text}.")
    return parse_remote(text) if is_remote(text) else Address(path, path)


def parse_remote(text: str) -> Address:
    """A URL, or ssh's `user@host:path`. Never looks at the disk."""
    if "://" in text:
        return parse_url(text)
    # `helper::address` would make git run a program.
    scp = _SCP_LIKE.fullmatch(text)
    if not scp or scp["path"].startswith(":"):
        raise _refusal(text)
    if "@" in scp["path"].partition("/")[0]:
        raise UsageError("An address with a password needs its scheme: start it with https://.")
    return Address(text, scp["path"], "ssh", scp["host"].lower().strip("[]"), _DEFAULT_PORTS["ssh"])


def parse_url(text: str, short_name: str | None = None) -> Address:
    try:
        parts = urlsplit(text)
        port = parts.port
    except ValueError:
        # Often a password with a bare `/` or `#` in it, so the text is not repeated.
        raise UsageError(
            "A repository URL has a malformed host or port. Percent-encode any password in it."
        ) from None
    scheme, host = parts.scheme.removeprefix("git+"), parts.hostname or ""
    if scheme not in _DEFAULT_PORTS or not (host or scheme == "file"):
        raise _refusal(text)
    if host.startswith("-") or parts.netloc.startswith("-"):
        raise _refusal(text)

    user, password = _credentials(parts.username, parts.password)
    for _, value in parse_qsl(parts.query):
        if len(value) >= SHORTEST_TOKEN:
            remember_secret(value)
    server = parts.netloc.rpartition("@")[2]
    # Without a password the user name stays: ssh and credential helpers need it.
    if user and (password is None or scheme == "ssh"):
        server = f"{parts.username}@{server}"
    rest = text.partition("://")[2].removeprefix(parts.netloc).rstrip("/")
    url, port = f"{scheme}://{server}{rest}", port or _DEFAULT_PORTS[scheme]
    return Address(url, unquote(parts.path), scheme, host, port, user, password, short_name)


def github_urls() -> tuple[str, str | None]:
    """GitHub's web and API addresses, from `GITHUB_SERVER_URL` and `GITHUB_API_URL`.

    Either variable implies the other, so that a token never goes to two different GitHubs.
    """
    url, api_url = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_API_URL")
    if api_url and not url:
        api_url = base_url(api_url)
        url = api_url.removesuffix("/api/v3")
        if url == api_url:
            url = url.replace("://api.", "://", 1)
    return base_url(url or PUBLIC_GITHUB), api_url


def base_url(text: str) -> str:
    text = text.strip()
    if not text.lower().startswith(("http://", "https://")):
        raise UsageError(f"The server address {text!r} must start with https:// or http://.")
    parts = urlsplit(parse_url(text).url)
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path}"


def _credentials(user: str | None, password: str | None) -> tuple[str | None, str | None]:
    user, password = unquote(user or ""), unquote(password or "")
    # Forges also take a token in place of the user name.
    if password in ("", "x-oauth-basic") and (
        redact(user) != user or re.fullmatch(r"[\da-f]{40}", user)
    ):
        user, password = "", user
    if password:
        remember_secret(password)
    return user or None, password or None


def _refusal(text: str) -> UsageError:
    return UsageError(f"{text!r} is not a repository. {_FORMS}")
